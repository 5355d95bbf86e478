//! Runs cases on one target.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use case::protocol::{self, Event, Request};
use case::{Binding, Blame, Case, Interface, Step};
use common::{Classify, Failure, Result, Symbols};
use models::Model;

use crate::agent::Transcript;
use crate::launcher::Launcher;
use crate::{
    AndroidLibrary, Device, FuzzTarget, Installed, Job, LoadedLibrary, Outcome, Profile, Run, RuntimeId, Settings,
    Target,
};

/// Gives the run of a case: a real target, or runs that were recorded from one.
///
/// A recorded run tests the logic above this trait. It is never evidence of a crash.
pub trait Execute {
    /// The case counts as hung after `limit`, or after the target's own timeout if that is shorter.
    fn run_within(&mut self, case: &Case, limit: Duration) -> Result<Run>;

    fn run(&mut self, case: &Case) -> Result<Run> {
        self.run_within(case, Duration::MAX)
    }
}

pub struct Runner {
    launcher: Launcher,
    symbols: Symbols,

    /// For each model that may be invalid and has been tried, whether it fails in its plainest use.
    unsound: HashMap<Model, bool>,
}

impl Runner {
    pub fn new(profile: Profile, settings: &Settings, job: Job) -> Result<Self> {
        let launcher = Launcher::new(profile, settings, job)?;
        let mut symbols = Symbols::new(launcher.modules());
        if let Some(library) = settings.android_library() {
            symbols.add_library(protocol::ANDROID_NAME, library.found.name().into(), library.code.clone());
        }
        Ok(Runner { symbols, launcher, unsound: HashMap::new() })
    }

    /// From now on one agent stays, and forks a copy of itself for each case. That makes many short runs several times
    /// as fast. It has no effect under QEMU, on a device, or on a binding that does not call the C API.
    pub fn reuse_agent(&mut self) {
        self.launcher.reuses_agent = true;
    }

    /// The one that runs, which on a device may differ from the one that was asked for.
    pub fn profile(&self) -> Profile {
        self.launcher.profile
    }

    pub fn target(&self) -> Target {
        self.launcher.target
    }

    pub fn settings(&self) -> &Settings {
        &self.launcher.settings
    }

    pub fn device(&self) -> Option<&Arc<Device>> {
        self.settings().device.as_ref()
    }

    /// For one run of one case.
    pub fn timeout(&self) -> Duration {
        self.settings().timeout.unwrap_or(Duration::from_secs(if self.launcher.is_native() { 10 } else { 60 }))
    }

    pub fn has_users_library(&self) -> bool {
        self.launcher.has_users_library()
    }

    /// The runtime that runs. A user's library has no name.
    pub fn runtime(&self) -> Option<RuntimeId> {
        (!self.has_users_library()).then_some(self.target().runtime)
    }

    /// The crash in a fuzzer's report, with its frames named, and its key.
    pub fn read_report(&mut self, report: triage::SanitizerReport) -> (crate::Crash, case::CrashKey) {
        let loaded = report.stack.iter().find(|frame| frame.module.ends_with(protocol::RUNTIME_NAME));
        let library = self.symbols.find(loaded.map_or(protocol::RUNTIME_NAME, |frame| &frame.module));
        let crash = crate::Crash::of_sanitizer(report, &mut self.symbols);
        let key = crash.key(&library, None);
        (crash, key)
    }

    /// The case as it runs here: with this runtime's name and expectation, and with XNNPACK as the settings say.
    /// A wheel that has no C API runs a case for that API through Python. An Android library takes it through its JNI
    /// functions then, and a library that has none of those takes a case for them through its C API.
    /// This is the form in which to store a case that was run here.
    pub fn adopt(&self, case: &Case) -> Case {
        let mut case = case.clone();
        case.runtime = self.runtime().map(|runtime| runtime.to_string());
        let mut expectations = std::mem::take(&mut case.expect_on);
        if let Some(expected) = case.runtime.as_ref().and_then(|name| expectations.remove(name)) {
            case.expect = expected;
        }
        if let Some(on) = self.settings().xnnpack {
            case.set_xnnpack(on);
        }
        case.binding = match self.settings().android_library() {
            Some(library) => library.binding_for(case.binding),
            None if case.binding == Binding::Jni => Binding::C,
            None => case.binding,
        };
        if case.binding.abilities().interface == Interface::C && !self.target().has_c_api() {
            // `only_on` names profiles that a wheel does not run on.
            case.only_on.clear();
            case = case.through(Binding::Python);
        }
        case
    }

    /// Whether a case's expectation is meant to hold here.
    pub fn applies_to(&self, case: &Case) -> bool {
        let (interface, Target { arch, runtime, .. }) = (case.binding.abilities().interface, self.target());
        let lacks_machine = interface != Interface::C && self.device().is_some();
        let lacks_wheel = interface.is_in_wheel() && (self.has_users_library() || !runtime.offers(interface, arch));
        let suits_library = match self.settings().android_library() {
            Some(_) => AndroidLibrary::BINDINGS.contains(&case.binding),
            None => !case.phone.needs_android(),
        };
        self.profile().applies_to(case) && !lacks_machine && !lacks_wheel && suits_library
    }

    /// Fails unless this binding can run here, and is set up.
    pub fn check_binding(&self, binding: Binding) -> Result<()> {
        self.launcher.agent_for(binding).map(drop)
    }

    /// libFuzzer, on this target's library. For a device, it is yet to be carried there.
    pub fn fuzzer(&self, name: FuzzTarget) -> Result<Command> {
        self.launcher.fuzzer(name)
    }

    pub fn install_fuzzer(&self, device: &Device, name: FuzzTarget) -> Result<Installed> {
        self.launcher.install_fuzzer(device, name)
    }

    /// Whether a model fails in its plainest use. A user's may need other shapes or values to run, and so only a crash
    /// on both zeros and ones counts.
    pub fn is_unsound(&mut self, model: &Model) -> Result<bool> {
        if model.may_be_invalid() && !self.unsound.contains_key(model) {
            let binding = if self.check_binding(Binding::C).is_ok() { Binding::C } else { Binding::Python };
            let mut outcome_of = |case: Case| Ok(self.run_once(&case.through(binding), self.timeout())?.outcome);
            let fails = if matches!(model, Model::File(_)) {
                let [on_zeros, on_ones] = Case::plain_uses(model, crate::reach::file_ports(model).len());
                outcome_of(on_zeros)? == Outcome::Crash && outcome_of(on_ones)? == Outcome::Crash
            } else {
                outcome_of(Case::plain_use(model))? != Outcome::Clean
            };
            self.unsound.insert(model.clone(), fails);
        }
        Ok(self.unsound.get(model) == Some(&true))
    }

    fn run_once(&mut self, case: &Case, timeout: Duration) -> Result<Run> {
        let (settings, case) = (self.settings(), &self.adopt(case));
        if case.phone.needs_android() && settings.android_library().is_none() {
            return Err(Failure::Input(anyhow!(
                "the case's phone needs an Android library: give --runtime the app's APK"
            )));
        }
        let request = Request {
            // An agent runs the library that it is given.
            case: case.clone().recorded_on(None),
            memory_limit: u64::from(settings.memory_limit_mib) << 20,
        };
        let transcript = self.launcher.converse(request, timeout)?;
        let library = self.loaded_library(&transcript)?;
        let run = Run::read(case, library, transcript, &mut self.symbols).or_environment()?;
        Ok(Run { device: self.device().map(|device| device.hardware.clone()), ..run })
    }

    /// What the agent's first words say that it loaded, or else why it did not start.
    fn loaded_library(&self, transcript: &Transcript) -> Result<LoadedLibrary> {
        let cause = match (transcript.events.first(), transcript.status) {
            (Some(Event::Hello { protocol: protocol::VERSION, library, version, has_xnnpack }), _) => {
                let library = self.symbols.find(library);
                let name = self.runtime().map(|runtime| runtime.to_string());
                return Ok(LoadedLibrary { name, library, version: version.clone(), has_xnnpack: *has_xnnpack });
            }
            (Some(Event::Hello { .. }), _) => {
                let advice = self.settings().kit.advice(&self.launcher.setup_part(Binding::C));
                return Err(Failure::Environment(anyhow!("the agent is of another release. {advice}")));
            }
            (Some(Event::Error(cause)), _) => format!("{cause}\n{}", transcript.log).trim_end().into(),
            (_, Some(status)) => format!("{status}\n{}", transcript.log.trim_end()),
            (_, None) => "it did not answer in time".into(),
        };
        let error = anyhow!("the agent of {} did not start: {cause}", self.profile());
        // What the loader of Android libraries lacks is the harness's failure.
        let is_loaders = self.settings().android_library().is_some() && !transcript.events.is_empty();
        let is_librarys_fault = self.has_users_library() && transcript.status.is_some() && !is_loaders;
        Err(if is_librarys_fault { Failure::Input(error) } else { Failure::Environment(error) })
    }

    /// Tells a model's fault from the runtime's by running controls.
    fn is_models_fault(&mut self, case: &Case, run: &Run, timeout: Duration) -> Result<bool> {
        let mut mended = case.clone();
        mended.steps.iter_mut().for_each(Step::mend_map);
        if mended != *case && !self.run_once(&mended, timeout)?.ends_like(run) {
            return Ok(true);
        }
        self.is_unsound(&case.model)
    }
}

impl Execute for Runner {
    fn run_within(&mut self, case: &Case, limit: Duration) -> Result<Run> {
        let timeout = limit.min(self.timeout());
        let mut run = match self.run_once(case, timeout) {
            // A short limit is meant for the case. On a busy machine the agent can need longer than that to start.
            Err(Failure::Environment(_)) if timeout < self.timeout() => self.run_once(case, self.timeout())?,
            run => run?,
        };
        if run.blame == Some(Blame::Runtime) && self.is_models_fault(case, &run, timeout)? {
            run.blame = Some(Blame::Model);
        }
        Ok(run)
    }
}
