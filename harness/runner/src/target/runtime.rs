//! A runtime: one build of the library, by name.

use scenario::Interface;

use super::table::{Arch, Detector, RUNTIMES, RuntimeRow};

/// A runtime of the table of targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuntimeId(&'static RuntimeRow);

impl RuntimeId {
    pub fn all() -> impl Iterator<Item = RuntimeId> {
        RUNTIMES.iter().map(RuntimeId)
    }

    pub fn about(self) -> &'static str {
        &self.0.about
    }

    pub fn has_build(self, arch: Arch, detector: Detector) -> bool {
        self.0.architectures.contains(&arch) && self.0.detectors.contains(&detector)
    }

    /// Google's own builds have no sanitizer.
    pub fn is_built_from_source(self) -> bool {
        self.0.detectors.contains(&Detector::Asan)
    }

    pub fn offers(self, interface: Interface) -> bool {
        self.0.interfaces.contains(&interface)
    }

    pub(super) fn folder(self, arch: Arch, detector: Detector) -> String {
        let build = if detector.is_sanitizer() { detector.to_string() } else { "plain".into() };
        self.0.folder.replace("{arch}", &arch.to_string()).replace("{build}", &build)
    }
}

impl std::fmt::Display for RuntimeId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(self.0.name)
    }
}

impl std::str::FromStr for RuntimeId {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        RuntimeId::all().find(|runtime| runtime.0.name == name).ok_or_else(|| {
            let names: Vec<&str> = RUNTIMES.iter().map(|row| row.name).collect();
            anyhow::anyhow!("{name:?} is no file and no runtime. The runtimes are: {}", names.join(", "))
        })
    }
}
