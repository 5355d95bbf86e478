//! An app's own Android library, as a runtime.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use case::Binding;
use case::protocol::ANDROID_NAME;
use common::Scratch;
use intake::{Api, AppLibrary};
use sha2::Digest;

/// The releases before it have no such function, and their JNI works in another way.
const SINCE_1_13: &str = "Java_org_tensorflow_lite_NativeInterpreterWrapper_getInputTensorIndex";

pub struct AndroidLibrary {
    pub found: AppLibrary,
    pub sha256: String,
    pub(crate) code: Arc<symbols::Library>,
    /// Holds it under the name that the agent loads.
    folder: Scratch,
}

/// Fails, with the reason, unless the agent can run it.
fn check(library: &AppLibrary) -> Result<Arc<symbols::Library>> {
    let code = library.code.clone()?;
    ensure!(code.is_for_android(), "it is not built for Android; unpack a library for Linux, and give its path");
    ensure!(library.is_for_android_on_arm64(), "it is for {}, and only arm64-v8a can run", code.architecture());
    match (library.exports.contains(&Api::C), library.exports.contains(&Api::Jni)) {
        (false, false) => bail!("it exports neither TFLite's C API nor its JNI functions"),
        (false, true) if !code.exports(SINCE_1_13) => {
            bail!("its JNI functions are older than those of TFLite 1.13, and cannot run")
        }
        _ => Ok(code),
    }
}

impl AndroidLibrary {
    pub(crate) const BINDINGS: [Binding; 2] = [Binding::C, Binding::Jni];

    pub fn new(found: &AppLibrary) -> Result<AndroidLibrary> {
        let (code, folder) = (check(found)?, Scratch::new()?);
        std::fs::write(folder.path().join(ANDROID_NAME), code.bytes())?;
        let sha256 = hex::encode(sha2::Sha256::digest(code.bytes()));
        Ok(AndroidLibrary { found: found.clone(), sha256, code, folder })
    }

    /// The one among an app's libraries that can run.
    pub fn among(libraries: &[AppLibrary]) -> Result<AndroidLibrary> {
        let runnable: Vec<&AppLibrary> = libraries.iter().filter(|library| check(library).is_ok()).collect();
        let nearest = libraries.iter().find(|library| library.entry.contains("arm64")).or(libraries.first());
        match (&runnable[..], nearest) {
            ([library], _) => AndroidLibrary::new(library),
            ([], Some(library)) if library.entry.is_empty() => AndroidLibrary::new(library),
            ([], Some(library)) => AndroidLibrary::new(library).with_context(|| format!("its entry {}", library.entry)),
            ([], None) => Err(anyhow!(
                "it is not an ELF library, nor an APK or AAR that holds TFLite. An app that takes TFLite from Play services holds none"
            )),
            (several, _) => {
                let names: Vec<String> = several.iter().map(|library| library.name()).collect();
                Err(anyhow!("it holds several builds of TFLite. Name one of: {}", names.join(", ")))
            }
        }
    }

    /// The binding through which the calls of the C API reach it, when this one is wanted.
    pub fn binding_for(&self, wanted: Binding) -> Binding {
        let has = |api| self.found.exports.contains(&api);
        match wanted {
            Binding::C if !has(Api::C) => Binding::Jni,
            Binding::Jni if !has(Api::Jni) => Binding::C,
            other => other,
        }
    }

    pub(crate) fn file(&self) -> std::path::PathBuf {
        Path::join(self.folder.path(), ANDROID_NAME)
    }
}
