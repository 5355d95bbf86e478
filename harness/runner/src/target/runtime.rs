//! A runtime: one build of the library, by name.

use case::Interface;

use super::Target;
use super::table::{Arch, Detector, RUNTIMES, RuntimeRow};

/// A runtime of the table of targets. One that was released later is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuntimeId(&'static RuntimeRow);

impl RuntimeId {
    pub fn all() -> impl Iterator<Item = RuntimeId> {
        RUNTIMES.iter().map(RuntimeId)
    }

    /// The newest of those that are built from source, with XNNPACK.
    pub fn newest_from_source() -> RuntimeId {
        RuntimeId::all().filter(|runtime| runtime.is_built_from_source()).last().expect("the table has some")
    }

    pub fn newest_wheel() -> RuntimeId {
        RuntimeId::all().filter(|runtime| runtime.is_wheel()).last().expect("the table has wheels")
    }

    /// Whether it is one of Google's releases of the Python package.
    pub fn is_wheel(self) -> bool {
        self.0.interfaces.iter().any(|offer| offer.interface.is_in_wheel())
    }

    /// A wheel's own name and its version, such as `ai-edge-litert 1.4.0`.
    pub fn wheel_name(self) -> Option<String> {
        match self.0.name.rsplit_once('-')? {
            ("litert-lm", version) => Some(format!("litert-lm-api {version}")),
            ("litert", version) => Some(format!("ai-edge-litert {version}")),
            ("tflite", version) => Some(format!("tflite-runtime {version}")),
            _ => None,
        }
    }

    pub fn about(self) -> String {
        match self.wheel_name() {
            Some(wheel) => format!("Google's wheel {wheel} {}", self.0.about).trim_end().into(),
            None => self.0.about.clone(),
        }
    }

    /// Every build of it that set-up can make.
    pub fn targets(self) -> impl Iterator<Item = Target> {
        let on = move |&arch| self.0.detectors.iter().map(move |&detector| Target { arch, runtime: self, detector });
        self.0.architectures.iter().flat_map(on)
    }

    pub fn has_build(self, arch: Arch, detector: Detector) -> bool {
        self.0.architectures.contains(&arch) && self.0.detectors.contains(&detector)
    }

    /// Google's own builds have no sanitizer.
    pub fn is_built_from_source(self) -> bool {
        self.0.detectors.contains(&Detector::Asan)
    }

    pub fn offers(self, interface: Interface, arch: Arch) -> bool {
        let mut offers = self.0.interfaces.iter().filter(|offer| offer.interface == interface);
        self.0.architectures.contains(&arch) && offers.any(|offer| offer.only_on.is_none_or(|only| only == arch))
    }

    pub(super) fn folder(self, arch: Arch, detector: Detector) -> String {
        let build = if detector.is_sanitizer() { detector.to_string() } else { "plain".into() };
        self.0.folder.replace("{arch}", &arch.to_string()).replace("{build}", &build)
    }
}

impl Ord for RuntimeId {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let place = |runtime: &RuntimeId| RUNTIMES.iter().position(|row| row.name == runtime.0.name);
        place(self).cmp(&place(other))
    }
}

impl PartialOrd for RuntimeId {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl serde::Serialize for RuntimeId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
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
