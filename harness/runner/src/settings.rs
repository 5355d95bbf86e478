//! What a caller chooses about the way in which cases run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use common::{Progress, Result};

use crate::target::{System, check_library, choose};
use crate::{Detector, Device, Job, Kit, Profile, RuntimeId, Target};

/// What `--runtime` names.
#[derive(Clone, Debug, PartialEq)]
pub enum RuntimeChoice {
    /// A runtime of the table of targets.
    Named(RuntimeId),
    /// A user's build of the C library.
    Library(PathBuf),
}

impl RuntimeChoice {
    /// Reads a runtime's name or a path. A word that names a file is that file.
    pub fn read(word: &Path) -> anyhow::Result<Self> {
        let text = word.to_string_lossy();
        if word.is_file() || text.contains('/') || text.contains(".so") {
            Ok(RuntimeChoice::Library(word.into()))
        } else {
            text.parse().map(RuntimeChoice::Named)
        }
    }
}

#[derive(Clone)]
pub struct Settings {
    pub kit: Kit,
    pub runtime: Option<RuntimeChoice>,
    /// Turns XNNPACK on or off for every interpreter, whatever a case says.
    pub xnnpack: Option<bool>,
    /// Another machine to run on.
    pub device: Option<Arc<Device>>,
    /// For one run of one case. By default 10 seconds, or 60 under QEMU or on a device.
    pub timeout: Option<Duration>,
    pub memory_limit_mib: u32,
    pub progress: Progress,
}

impl Settings {
    /// For this machine, with nothing chosen and no progress shown.
    pub fn new(kit: Kit) -> Self {
        Settings {
            kit,
            runtime: None,
            xnnpack: None,
            device: None,
            timeout: None,
            memory_limit_mib: 2048,
            progress: Progress::default(),
        }
    }

    /// The same, with this runtime named.
    pub fn on(&self, runtime: RuntimeId) -> Self {
        Settings { runtime: Some(RuntimeChoice::Named(runtime)), ..self.clone() }
    }

    pub fn named_runtime(&self) -> Option<RuntimeId> {
        if let Some(RuntimeChoice::Named(runtime)) = self.runtime { Some(runtime) } else { None }
    }

    pub fn users_library(&self) -> Option<&Path> {
        if let Some(RuntimeChoice::Library(path)) = &self.runtime { Some(path) } else { None }
    }

    /// What a job runs on when this profile is asked for. With a device, a host profile means that machine's.
    /// A user's library stands in for the target's runtime.
    pub fn target(&self, asked: Profile, job: Job) -> Result<(Profile, Target)> {
        let can_fetch = job.binding.abilities().interface.is_in_wheel() && self.kit.download.is_some();
        let is_at_hand = |target: Target| can_fetch || target.is_set_up_for(job.binding, &self.kit);
        let profile = self.device.as_ref().map_or(Ok(asked), |device| device.profile_for(asked))?;
        let target = choose(profile, self.named_runtime(), job, &is_at_hand)?;
        Ok((if target.detector == Detector::Guard { profile.with_guard_pages() } else { profile }, target))
    }

    /// Fails, with the reason, if the profile cannot load the runtime.
    pub(crate) fn check_runtime(&self, profile: Profile, target: Target) -> anyhow::Result<System> {
        match self.users_library() {
            Some(path) => check_library(profile, path, self.device.is_some()),
            None => target.check().map(|()| System::Glibc),
        }
    }

    pub fn can_load(&self, asked: Profile) -> bool {
        let chosen = self.target(asked, Job::through(case::Binding::C));
        chosen.is_ok_and(|(profile, target)| self.check_runtime(profile, target).is_ok())
    }
}
