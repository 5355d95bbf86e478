//! A profile: a name for an architecture and a detector.

use case::{Binding, Case, Interface};

use super::table::{Arch, Detector, PROFILES, ProfileRow};

/// A profile of the table of targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile(&'static ProfileRow);

impl Profile {
    pub fn all() -> impl Iterator<Item = Profile> {
        PROFILES.iter().map(Profile)
    }

    /// The profile that has this detector on whichever machine the command runs on.
    pub fn of_host(detector: Detector) -> Option<Profile> {
        Profile::all().find(|profile| profile.is_host() && profile.detector() == detector)
    }

    /// The profile that names this architecture outright, or else the host's if that is the same one.
    pub fn of(arch: Arch, detector: Detector) -> Option<Profile> {
        let fitting = Profile::all().filter(|profile| (profile.arch(), profile.detector()) == (arch, detector));
        fitting.min_by_key(|profile| profile.is_host())
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn about(self) -> &'static str {
        &self.0.about
    }

    pub fn is_host(self) -> bool {
        self.0.arch.is_none()
    }

    pub fn arch(self) -> Arch {
        self.0.arch.unwrap_or(Arch::HOST)
    }

    pub fn detector(self) -> Detector {
        self.0.detector
    }

    /// The profile with the same detector for a machine of this architecture. A host profile fits any that has one.
    pub fn on(self, arch: Arch) -> Option<Profile> {
        if self.arch() == arch {
            Some(self)
        } else if self.is_host() {
            Profile::of(arch, self.detector())
        } else {
            None
        }
    }

    pub(crate) fn with_guard_pages(self) -> Profile {
        let guarded =
            if self.is_host() { Profile::of_host(Detector::Guard) } else { Profile::of(self.arch(), Detector::Guard) };
        guarded.expect("each architecture has guard pages")
    }

    /// Whether this binding can run on the profile at all.
    pub fn can_run(self, binding: Binding) -> bool {
        match binding.abilities().interface {
            Interface::C => true,
            // A wheel takes the profile's architecture alone.
            Interface::Python | Interface::CompiledModel => true,
            // The JVM is this machine's.
            Interface::Jni => self.is_host() && matches!(self.detector(), Detector::Asan | Detector::Guard),
        }
    }

    /// There is a fuzzer with ASan, and one with guard pages.
    pub fn check_can_fuzz(self) -> common::Result<()> {
        if matches!(self.detector().of_agent(), Detector::Asan | Detector::Guard) {
            return Ok(());
        }
        let profiles = "host-asan, host-noarena, host-guard, arm64-asan or arm64-guard";
        Err(common::Failure::Input(anyhow::anyhow!("a campaign runs on {profiles}")))
    }

    /// Whether a case's expectation is meant to hold on this profile.
    pub fn applies_to(self, case: &Case) -> bool {
        let is_named = |name: &String| name == self.name() || name.parse() == Ok(self.arch());
        (case.only_on.is_empty() || case.only_on.iter().any(is_named)) && self.can_run(case.binding)
    }
}

impl std::fmt::Display for Profile {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(self.name())
    }
}

impl serde::Serialize for Profile {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl std::str::FromStr for Profile {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        Profile::all().find(|profile| profile.name() == name).ok_or_else(|| anyhow::anyhow!("{name:?} is no profile"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(name: &str) -> Profile {
        name.parse().unwrap()
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_host_profile_means_the_same_detector_on_a_device() {
        assert_eq!(profile("host-guard").on(Arch::Aarch64), Some(profile("arm64-guard")));
        assert_eq!(profile("host-noarena").on(Arch::Aarch64), None);
        assert_eq!(profile("arm64-asan").on(Arch::X86_64), None);
    }
}
