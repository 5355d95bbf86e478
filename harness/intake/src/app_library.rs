//! Finds out which TFLite an app carries, from the library in its APK or AAR.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};
use std::path::Path;

use object::{Object, ObjectSymbol};
use serde::Serialize;

/// No more than this is read of an archive's libraries together.
const LIBRARY_BYTES: u64 = 1 << 30;

/// A way to call TFLite. Each release and binding names its library in its own way, so only the exports tell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[strum(to_string = "the C API")]
    C,
    #[strum(to_string = "the Java binding")]
    Jni,
    #[strum(to_string = "LiteRT's CompiledModel")]
    CompiledModel,
}

/// Each with a function that every library which has it exports.
const APIS: [(Api, &str); 3] = [
    (Api::C, "TfLiteInterpreterInvoke"),
    (Api::Jni, "Java_org_tensorflow_lite_NativeInterpreterWrapper_run"),
    (Api::CompiledModel, "LiteRtRunCompiledModel"),
];

/// A build of TFLite in an APK or AAR.
#[derive(Serialize)]
pub struct AppLibrary {
    pub entry: String,
    pub exports: Vec<Api>,
    /// What `TfLiteVersion` would say, if that is certain.
    pub version: Option<String>,
}

fn exports(library: &[u8]) -> Vec<Api> {
    let Ok(library) = object::File::parse(library) else { return Vec::new() };
    let has = |name| library.dynamic_symbols().any(|symbol| !symbol.is_undefined() && symbol.name() == Ok(name));
    APIS.into_iter().filter(|(_, function)| has(*function)).map(|(api, _)| api).collect()
}

/// `2.14.0` for a string such as `2.14.0` or `2.14.0-rc1`. TFLite has had the major number 2 since 2019.
fn as_version(string: &[u8]) -> Option<String> {
    let version = str::from_utf8(string).ok()?.split(['-', '+']).next()?;
    let numbers: Vec<u8> = version.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    matches!(numbers[..], [2, _, _]).then(|| version.into())
}

/// The version among a library's strings. Where there are several, nothing tells which of them is TFLite's own.
fn version_in(library: &[u8]) -> Option<String> {
    let strings = library.split(|&byte| byte == 0).filter(|string| string.starts_with(b"2."));
    let mut versions: BTreeSet<String> = strings.filter_map(as_version).collect();
    versions.pop_first().filter(|_| versions.is_empty())
}

/// The builds of TFLite in what `--model` takes. A file that is no archive has none.
pub fn libraries_in_archive(given: &Path) -> impl Iterator<Item = AppLibrary> {
    let file = std::fs::File::open(crate::models::split_entry(given).0).ok();
    let mut archive = file.and_then(|file| crate::packed::open_zip(BufReader::new(file)).ok());
    let mut room = LIBRARY_BYTES;
    (0..archive.as_ref().map_or(0, zip::ZipArchive::len)).filter_map(move |index| {
        let file = archive.as_mut()?.by_index(index).ok()?;
        let entry = file.name().ok().filter(|name| name.ends_with(".so"))?.into_owned();
        let mut bytes = Vec::new();
        let read = file.take(room).read_to_end(&mut bytes);
        room -= bytes.len() as u64;
        let exports = read.map(|_| exports(&bytes)).ok().filter(|exports| !exports.is_empty())?;
        Some(AppLibrary { entry, exports, version: version_in(&bytes) })
    })
}

/// What `TfLiteVersion` would say in the app, given what `--model` takes. `None` unless that is certain.
pub fn tflite_version_in_archive(given: &Path) -> Option<String> {
    // An app has the same release for each architecture.
    libraries_in_archive(given).next()?.version
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn only_a_lone_version_counts() {
        assert_eq!(version_in(b"\0ADD\x001.2.11\x002.16.1-rc0\x002.5\0").as_deref(), Some("2.16.1"));
        assert_eq!(version_in(b"\x002.16.1\x002.3.0\0"), None);
        assert_eq!(version_in(b"\0no version\0"), None);
    }
}
