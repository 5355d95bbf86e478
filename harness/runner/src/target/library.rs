//! Whether a profile can load a user's build of the library.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use object::{Architecture, Object, ObjectKind, ObjectSymbol};

use super::profile::Profile;
use super::table::{Arch, Detector};

/// Each sanitizer, its name for people, and a function that a library imports when it is built with it.
const SANITIZERS: [(Detector, &str, &str); 3] = [
    (Detector::Asan, "ASan", "__asan_init"),
    (Detector::Tsan, "TSan", "__tsan_init"),
    (Detector::Hwasan, "HWASan", "__hwasan_init"),
];

/// Refuses a library that this profile cannot load, with the reason.
pub(crate) fn check_library(profile: Profile, path: &Path) -> Result<()> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let data = object::ReadCache::new(std::fs::File::open(path)?);
    let Ok(library) = object::File::parse(&data) else {
        bail!("it is not an ELF library that can be read");
    };
    ensure!(library.kind() == ObjectKind::Dynamic, "it is not a shared library");
    let wanted = profile.arch();
    let (arch, hint) = match library.architecture() {
        Architecture::X86_64 => (Arch::X86_64, "use a host profile on an x86_64 machine"),
        Architecture::Aarch64 => (Arch::Aarch64, "use --profile arm64-guard"),
        other => bail!("its architecture is {other:?}, and {profile} runs {wanted}"),
    };
    ensure!(arch == wanted, "its architecture is {arch}, and {profile} runs {wanted}; {hint}");
    let imports = |name| library.dynamic_symbols().any(|symbol| symbol.is_undefined() && symbol.name() == Ok(name));
    for (detector, name, function) in SANITIZERS {
        ensure!(
            profile.detector().of_agent() == detector || !imports(function),
            "it is built with {name}, which {profile} lacks; use a profile with {detector}"
        );
    }
    Ok(())
}
