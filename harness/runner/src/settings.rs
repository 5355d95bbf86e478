//! What a caller chooses about the way in which cases run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use scenario::{Case, Interface, KnownFault};

use crate::target::{System, check_library};
use crate::{Classify, Detector, Device, Kit, Profile, Progress, Result, RuntimeId, Target};

/// Which build of the library a profile runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum RuntimeChoice {
    /// None was asked for. [`Settings::following`] then takes the one that a case or a campaign has recorded, and
    /// anything else takes the profile's own.
    #[default]
    Unstated,
    /// The one that the table of targets gives it.
    Own,
    /// Another runtime of that table.
    Named(RuntimeId),
    /// A user's build of the C library.
    Library(PathBuf),
}

impl RuntimeChoice {
    /// Reads `own`, a runtime's name or a path. A word that names a file is that file.
    pub fn read(word: &Path) -> anyhow::Result<Self> {
        let text = word.to_string_lossy();
        if text == "own" {
            Ok(RuntimeChoice::Own)
        } else if word.is_file() || text.contains('/') || text.contains(".so") {
            Ok(RuntimeChoice::Library(word.into()))
        } else {
            text.parse().map(RuntimeChoice::Named)
        }
    }
}

#[derive(Clone)]
pub struct Settings {
    pub kit: Kit,
    pub runtime: RuntimeChoice,
    /// Turns XNNPACK on or off for every interpreter, whatever a case says.
    pub xnnpack: Option<bool>,
    /// Another machine to run on.
    pub device: Option<Arc<Device>>,
    /// For one run of one case. By default 10 seconds, or 60 under QEMU or on a device.
    pub timeout: Option<Duration>,
    pub memory_limit_mib: u32,
    /// The listed faults, which a fuzzer's input steps around unless it allows them.
    /// It is a function so that the list is read only when it is needed.
    pub known_faults: fn() -> &'static [KnownFault],
    /// The user's own list of faults. A fuzzer's input always steps around those of its runtime.
    pub baseline: Arc<[KnownFault]>,
    pub progress: Progress,
}

impl Settings {
    pub fn with_runtime(&self, runtime: RuntimeChoice) -> Self {
        Settings { runtime, ..self.clone() }
    }

    /// These settings for a case or a campaign that has recorded this runtime. One that was asked for comes first.
    ///
    /// A profile keeps its own runtime if it stands for Google's build, or if the recorded one has no build for it.
    pub fn following(&self, recorded: Option<&str>, asked: Profile) -> Result<Self> {
        let (RuntimeChoice::Unstated, Some(name)) = (&self.runtime, recorded) else { return Ok(self.clone()) };
        let runtime: RuntimeId = name.parse().context("cannot use the runtime that was recorded").or_bad_input()?;
        let profile = self.profile_for(asked)?;
        let replaces_own = runtime != profile.runtime()
            && profile.runtime().is_built_from_source()
            && runtime.offers(Interface::C, profile.arch())
            && runtime.has_build(profile.arch(), profile.detector());
        Ok(if replaces_own { self.with_runtime(RuntimeChoice::Named(runtime)) } else { self.clone() })
    }

    /// These settings for a campaign or a corpus that has recorded this runtime.
    ///
    /// Google's build counts no edges, so its profile takes the recorded runtime, or else the one for fuzzing.
    pub fn for_fuzzing(&self, recorded: Option<&str>, asked: Profile) -> Result<Self> {
        if self.runtime != RuntimeChoice::Unstated || self.profile_for(asked)?.runtime().is_built_from_source() {
            return self.following(recorded, asked);
        }
        let runtime = recorded.map_or(Ok(RuntimeId::for_fuzzing()), str::parse);
        let runtime = runtime.context("cannot use the runtime that was recorded").or_bad_input()?;
        Ok(self.with_runtime(RuntimeChoice::Named(runtime)))
    }

    /// These settings for a stored case. One whose binding needs a wheel takes the one that it names, or the newest.
    pub fn for_case(&self, case: &Case, asked: Profile) -> Result<Self> {
        if !case.binding.abilities().interface.is_in_wheel() {
            return self.following(case.runtime.as_deref(), asked);
        }
        let runtime = match (&self.runtime, &case.runtime) {
            (RuntimeChoice::Named(_) | RuntimeChoice::Library(_), _) => return Ok(self.clone()),
            (RuntimeChoice::Unstated, Some(name)) => {
                name.parse().context("cannot use the runtime that was recorded").or_bad_input()?
            }
            (RuntimeChoice::Unstated | RuntimeChoice::Own, _) => RuntimeId::newest_wheel(),
        };
        Ok(self.with_runtime(RuntimeChoice::Named(runtime)))
    }

    /// The profile that runs when this one is asked for. With a device, a host profile means that machine's.
    /// A wheel has no sanitizer, and runs with guard pages on the profile's architecture.
    pub fn profile_for(&self, mut asked: Profile) -> Result<Profile> {
        if matches!(self.runtime, RuntimeChoice::Named(runtime) if runtime.is_wheel()) {
            let guarded = if asked.is_host() {
                Profile::of_host(Detector::Guard)
            } else {
                Profile::of(asked.arch(), Detector::Guard)
            };
            asked = guarded.unwrap_or(asked);
        }
        self.device.as_ref().map_or(Ok(asked), |device| device.profile_for(asked))
    }

    /// The profile's target, with the runtime that was chosen. A user's library stands in for the profile's own.
    pub fn target_of(&self, profile: Profile) -> Target {
        match self.runtime {
            RuntimeChoice::Named(runtime) => Target { runtime, ..profile.target() },
            RuntimeChoice::Unstated | RuntimeChoice::Own | RuntimeChoice::Library(_) => profile.target(),
        }
    }

    /// Fails, with the reason, if the profile cannot load the runtime that was chosen.
    pub(crate) fn check_runtime(&self, profile: Profile) -> anyhow::Result<System> {
        match &self.runtime {
            RuntimeChoice::Library(path) => check_library(profile, path, self.device.is_some()),
            RuntimeChoice::Unstated | RuntimeChoice::Own | RuntimeChoice::Named(_) => {
                self.target_of(profile).check().map(|()| System::Glibc)
            }
        }
    }

    pub fn can_load(&self, profile: Profile) -> bool {
        self.check_runtime(profile).is_ok()
    }
}
