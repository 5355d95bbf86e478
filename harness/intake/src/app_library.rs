//! Finds out which TFLite an app carries, from the library in its APK or AAR.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};
use std::path::Path;

/// No library is read further than this.
const LIBRARY_BYTES: u64 = 1 << 28;

fn is_runtime(entry: &str) -> bool {
    let name = entry.rsplit('/').next().unwrap_or(entry);
    ["libtensorflowlite_jni.so", "libtensorflowlite_c.so", "libLiteRt.so", "libLiteRtRuntimeCApi.so"].contains(&name)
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

/// What `TfLiteVersion` would say in the app, given what `--model` takes. `None` unless that is certain.
pub fn tflite_version_in_archive(given: &Path) -> Option<String> {
    let (path, _) = crate::models::split_entry(given);
    let mut archive = zip::ZipArchive::new(BufReader::new(std::fs::File::open(path).ok()?)).ok()?;
    // An app has the same release for each architecture.
    let index = (0..archive.len()).find(|&index| {
        archive.by_index_raw(index).is_ok_and(|entry| entry.name().is_ok_and(|name| is_runtime(&name)))
    })?;
    let mut library = Vec::new();
    archive.by_index(index).ok()?.take(LIBRARY_BYTES).read_to_end(&mut library).ok()?;
    version_in(&library)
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
