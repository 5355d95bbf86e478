//! Runs cases on one target.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use case::protocol::{self, Event, Request};
use case::{Binding, Blame, Case, Inputs, Interface, Step, StepKind};
use common::{Classify, Failure, Result, Symbols};
use models::Model;

use crate::agent::Transcript;
use crate::launcher::Launcher;
use crate::usual::{self, Attempts, Usual};
use crate::{
    AndroidLibrary, Device, FuzzTarget, Installed, Job, LoadedLibrary, Outcome, Profile, Run, RuntimeId, Settings,
    Target, reach,
};

/// Gives the run of a case: a real target, or runs that were recorded from one.
///
/// A recorded run tests the logic above this trait. It is never evidence of a crash.
pub trait Execute {
    /// The case counts as hung after `limit`, or after the target's own limit for it if that is shorter.
    fn run_within(&mut self, case: &Case, limit: Duration) -> Result<Run>;

    fn run(&mut self, case: &Case) -> Result<Run> {
        self.run_within(case, Duration::MAX)
    }
}

pub struct Runner {
    launcher: Launcher,
    symbols: Symbols,

    /// For each variant that has been tried, whether it fails in its plainest use.
    unsound: HashMap<Model, bool>,
    /// For each of a user's models that has been tried with these inputs stated.
    usual: HashMap<(Model, Inputs), std::result::Result<Usual, Attempts>>,
    shares_process: bool,
}

/// The plain run of a user's model gets so many times the default limit, since nothing is known yet of its pace.
const PLAIN_RUN_PATIENCE: u32 = 30;

impl Runner {
    pub fn new(profile: Profile, settings: &Settings, job: Job) -> Result<Self> {
        let launcher = Launcher::new(profile, settings, job)?;
        let mut symbols = Symbols::new(launcher.modules());
        if let Some(library) = settings.android_library() {
            symbols.add_library(protocol::ANDROID_NAME, library.found.name().into(), library.code.clone());
        }
        Ok(Runner { symbols, launcher, unsound: HashMap::new(), usual: HashMap::new(), shares_process: false })
    }

    /// From now on one agent stays, and forks a copy of itself for each case. That makes many short runs several times
    /// as fast. It has no effect on a device, or on Java.
    pub fn reuse_agent(&mut self) {
        self.launcher.reuses_agent = true;
    }

    /// Like `reuse_agent`, and one copy then runs case after case, until one ends it. A fault may be due to an earlier
    /// case, and so has to be seen again without sharing.
    pub fn share_process(&mut self) {
        (self.launcher.reuses_agent, self.shares_process) = (true, true);
    }

    /// Every later case has a copy of its own again.
    pub fn stop_sharing(&mut self) {
        self.shares_process = false;
        self.launcher.end_copies(self.timeout());
    }

    /// The next case gets a new agent.
    pub fn restart_agent(&mut self) {
        self.launcher.end_residents();
    }

    /// What a runner on another thread is opened with, to run just what this one does.
    pub fn opener(&self, binding: Binding) -> impl Fn() -> Result<Runner> + Send + Sync + use<> {
        let settings = self.runtime().map_or(self.settings().clone(), |runtime| self.settings().on(runtime));
        let profile = self.profile();
        move || Runner::new(profile, &settings, Job::through(binding))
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

    /// For one run of one case, before what a slow model adds.
    pub fn timeout(&self) -> Duration {
        self.settings().timeout.unwrap_or(Duration::from_secs(if self.launcher.is_native() { 10 } else { 60 }))
    }

    pub fn has_users_library(&self) -> bool {
        self.launcher.has_users_library()
    }

    /// Whether libFuzzer can follow the library's edges. A user's library is taken to count them if it has a sanitizer.
    pub fn counts_edges(&self) -> bool {
        self.runtime().map_or(self.target().detector.is_sanitizer(), RuntimeId::is_built_from_source)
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

    /// The binding that reaches this target's library most directly.
    fn plainest_binding(&self) -> Binding {
        if self.check_binding(Binding::C).is_ok() { Binding::C } else { Binding::Python }
    }

    /// Looks for inputs on which a user's model runs, and keeps to those that are `stated`.
    pub fn usual(&mut self, model: &Model, stated: &Inputs) -> Result<std::result::Result<Usual, Attempts>> {
        let key = (model.clone(), stated.clone());
        if !self.usual.contains_key(&key) {
            let found = self.find_usual(model, stated)?;
            self.usual.insert(key.clone(), found);
        }
        Ok(self.usual[&key].clone())
    }

    fn find_usual(&mut self, model: &Model, stated: &Inputs) -> Result<std::result::Result<Usual, Attempts>> {
        let limit = self.settings().timeout.unwrap_or(self.timeout() * PLAIN_RUN_PATIENCE);
        let (candidates, mut attempts) = (usual::candidates(&reach::file_ports(model), stated), Attempts::new());
        let mut with_no_output = None;
        let may_need_xnnpack = reach::has_custom_operators(model);
        for needs_xnnpack in [false, true].into_iter().filter(|&on| !on || may_need_xnnpack) {
            for inputs in &candidates {
                let case = usual::plain_use(model, inputs, needs_xnnpack).through(self.plainest_binding());
                let started = Instant::now();
                let run = self.run_once(&case, limit, true)?;
                let (has_xnnpack, time) = (run.runtime.has_xnnpack, started.elapsed());
                let found = Usual { inputs: inputs.clone(), needs_xnnpack, has_xnnpack, time };
                match run.outcome {
                    // An input may be too short to give even one window.
                    Outcome::Clean if run.outputs.iter().all(|it| it.shape.contains(&0)) => {
                        _ = with_no_output.get_or_insert(found)
                    }
                    Outcome::Clean => return Ok(Ok(found)),
                    Outcome::Timeout | Outcome::OutOfMemory => return Ok(Err(vec![(case, run)])),
                    _ => attempts.push((case, run)),
                }
            }
        }
        Ok(with_no_output.ok_or(attempts))
    }

    /// Whether the case's model fails in its plainest use. A user's may need other shapes or values to run, and so
    /// only a crash on all that are tried counts.
    pub fn is_unsound(&mut self, Case { model, usual, .. }: &Case) -> Result<bool> {
        if matches!(model, Model::File(_)) {
            let only_crashes = |attempts: Attempts| attempts.iter().all(|(_, run)| run.outcome == Outcome::Crash);
            return Ok(self.usual(model, usual)?.err().is_some_and(only_crashes));
        }
        if model.is_variant() && !self.unsound.contains_key(model) {
            let case = Case::plain_use(model).through(self.plainest_binding());
            let fails = self.run_once(&case, self.timeout(), false)?.outcome != Outcome::Clean;
            self.unsound.insert(model.clone(), fails);
        }
        Ok(self.unsound.get(model) == Some(&true))
    }

    /// The time after which this case counts as hung. On a user's model it follows that model's own plain run.
    pub fn time_limit(&mut self, case: &Case) -> Result<Duration> {
        if !matches!(case.model, Model::File(_)) {
            return Ok(self.timeout());
        }
        let allowance = |usual: Usual| usual.allowance(case, &reach::file_ports(&case.model));
        Ok(self.timeout() + self.usual(&case.model, &case.usual)?.map(allowance).unwrap_or_default())
    }

    /// Gives the outputs of the case's last invoke too. It runs no controls, and so does not tell a model's fault from
    /// the runtime's.
    pub fn run_for_outputs(&mut self, case: &Case, limit: Duration) -> Result<Run> {
        self.run_once(case, limit, true)
    }

    /// Runs no controls either.
    pub fn run_without_controls(&mut self, case: &Case, limit: Duration) -> Result<Run> {
        self.run_once(case, limit, false)
    }

    fn run_once(&mut self, case: &Case, timeout: Duration, wants_outputs: bool) -> Result<Run> {
        let (settings, case) = (self.settings(), &self.adopt(case));
        if case.phone.needs_android() && settings.android_library().is_none() {
            return Err(Failure::Input(anyhow!(
                "the case's phone needs an Android library: give --runtime the app's APK"
            )));
        }
        let mut request = Request {
            // An agent runs the library that it is given.
            case: case.clone().recorded_on(None),
            memory_limit: u64::from(settings.memory_limit_mib) << 20,
            wants_outputs: wants_outputs || case.reference.is_some(),
            shares_process: self.shares_process,
        };
        request.case.reference = None;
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
        if mended != *case && !self.run_once(&mended, timeout, false)?.ends_like(run) {
            return Ok(true);
        }
        self.is_unsound(case)
    }
}

impl Execute for Runner {
    fn run_within(&mut self, case: &Case, limit: Duration) -> Result<Run> {
        let mut timeout = limit.min(self.timeout());
        let mut run = self.run_once(case, timeout, false)?;
        // Few models are slow, so the pace of one is measured only once a case has run out of time.
        if run.outcome == Outcome::Timeout && limit > timeout {
            let longer = limit.min(self.time_limit(case)?);
            if longer > timeout.mul_f64(1.25) {
                (run, timeout) = (self.run_once(case, longer, false)?, longer);
            }
        }
        // To accept a damaged model is no fault of the model's.
        let is_at_load = run.outcome == Outcome::Violation && run.step_kind == Some(StepKind::MapModel);
        if run.blame == Some(Blame::Runtime) && !is_at_load && self.is_models_fault(case, &run, timeout)? {
            run.blame = Some(Blame::Model);
        }
        Ok(run)
    }
}
