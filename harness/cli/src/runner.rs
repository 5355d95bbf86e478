//! Runs cases on one profile.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use scenario::protocol::{self, Event, RUNTIME_NAME, Request};
use scenario::{Binding, Blame, Case, KnownFault, Model, Step};
use tempfile::TempDir;

use crate::agent::{self, Transcript};
use crate::device::{self, Device, Installed};
use crate::failure::{Failure, Result};
use crate::options::Options;
use crate::outcome::{Outcome, Run, Runtime};
use crate::profile::{Profile, System};
use crate::symbols::{Modules, Symbols};
use crate::{kit, profile};

enum Place {
    Here,
    /// The folder with `qemu-aarch64` and its `sysroot`.
    Qemu(PathBuf),
    /// With the agent that is there.
    Device(Rc<Device>, Installed),
}

pub(crate) struct Runner {
    /// The one that runs, which on a device may differ from the one that was asked for.
    pub(crate) profile: Profile,
    pub(crate) timeout: Duration,
    pub(crate) memory_limit: u32,
    /// What a case that explores skips, beside the project's own list.
    pub(crate) learnt: Vec<KnownFault>,
    agent: PathBuf,
    place: Place,
    /// The folder that holds the library under the name that the agent loads.
    runtime: PathBuf,
    /// Owns that folder, for a user's library.
    staged: Option<TempDir>,
    symbols: Symbols,
    /// Whether each model that may be invalid crashes on its own.
    unsound: HashMap<Model, bool>,
}

fn stage(library: &Path) -> anyhow::Result<TempDir> {
    let (library, folder) = (library.canonicalize()?, TempDir::with_prefix("tflite-repro-")?);
    symlink(&library, folder.path().join(RUNTIME_NAME))?;
    symlink(library.parent().context("a file has a folder")?, folder.path().join("beside"))?;
    Ok(folder)
}

impl Runner {
    pub(crate) fn new(profile: Profile, options: &Options) -> Result<Self> {
        if options.runtime.len() > 1 {
            return Err(Failure::Input(anyhow!("only `run` takes more than one --runtime")));
        }
        let (profile, device) = (options.place(profile)?, options.device()?);
        let (mut staged, mut system) = (None, System::Glibc);
        if let Some(library) = options.runtime.first() {
            let context = || format!("cannot use {} as the runtime", library.display());
            system = profile.check_library(library, device.is_some()).with_context(context).map_err(Failure::Input)?;
            staged = Some(stage(library).with_context(context).map_err(Failure::Environment)?);
        }
        let qemu = device.is_none().then(|| profile.qemu()).transpose().map_err(Failure::Environment)?.flatten();
        let runtime = staged.as_ref().map_or_else(|| profile.runtime(), |folder| Ok(folder.path().into()));
        let agent = if system == System::Android { profile::android_agent() } else { profile.agent() };
        let (agent, runtime) = (agent.map_err(Failure::Environment)?, runtime.map_err(Failure::Environment)?);
        let (place, modules) = match (device, qemu) {
            (Some(device), _) => {
                let libraries = (system == System::Glibc).then(|| profile.system_libraries());
                let libraries = libraries.transpose().map_err(Failure::Environment)?;
                let installed = device.install(&agent, &runtime, libraries.as_deref())?;
                let modules = Modules::Sent(installed.origins.clone());
                (Place::Device(device, installed), modules)
            }
            (None, Some(qemu)) => (Place::Qemu(qemu.clone()), Modules::Under(qemu.join("sysroot"))),
            (None, None) => (Place::Here, Modules::Here),
        };
        let seconds = options.timeout.unwrap_or(if matches!(place, Place::Here) { 10 } else { 60 });
        Ok(Runner {
            profile,
            timeout: Duration::from_secs(seconds.into()),
            memory_limit: options.memory_limit,
            learnt: Vec::new(),
            agent,
            place,
            runtime,
            staged,
            symbols: Symbols::new(modules),
            unsound: HashMap::new(),
        })
    }

    pub(crate) fn device(&self) -> Option<&Rc<Device>> {
        if let Place::Device(device, _) = &self.place { Some(device) } else { None }
    }

    pub(crate) fn has_users_library(&self) -> bool {
        self.staged.is_some()
    }

    pub(crate) fn runtime_for(&self, binding: Binding) -> Result<PathBuf> {
        match (binding, self.profile) {
            (Binding::Java, Profile::HostAsan | Profile::HostGuard)
                if self.staged.is_none() && self.device().is_none() =>
            {
                self.profile.java_runtime().map_err(Failure::Environment)
            }
            (Binding::Java, _) => Err(Failure::Input(anyhow!(
                "the java binding runs on host-asan and host-guard, with its own JNI library, no --runtime and no --device"
            ))),
            _ => Ok(self.runtime.clone()),
        }
    }

    /// libFuzzer, on this profile's library. For a device, it is yet to be carried there.
    pub(crate) fn fuzzer(&self) -> Result<Command> {
        let mut command = self.command(&self.fuzzer_file()?, &self.runtime);
        // Each crash is replayed by an agent, which gives it its frames. To keep the stack of every allocation here
        // would take a tenth of the time, and memory that ASan never gives back.
        command.env("ASAN_OPTIONS", "symbolize=0:detect_leaks=0:detect_odr_violation=0:malloc_context_size=0");
        Ok(command)
    }

    fn fuzzer_file(&self) -> Result<PathBuf> {
        if self.profile.detector() != "asan" {
            return Err(Failure::Input(anyhow!("a campaign runs on host-asan, host-noarena or arm64-asan")));
        }
        self.profile.fuzzer().map_err(Failure::Environment)
    }

    pub(crate) fn install_fuzzer(&self, device: &Device) -> Result<Installed> {
        let libraries = self.profile.system_libraries().map_err(Failure::Environment)?;
        device.install(&self.fuzzer_file()?, &self.runtime, Some(&libraries))
    }

    fn command(&self, program: &Path, runtime: &Path) -> Command {
        let mut command = match &self.place {
            Place::Here | Place::Device(..) => Command::new(program),
            Place::Qemu(qemu) => {
                let mut command = Command::new(qemu.join("qemu-aarch64"));
                // A phone's core. QEMU's default has SVE, and the C library would choose another memcpy.
                command.args(["-cpu", "cortex-a76", "-L"]).arg(qemu.join("sysroot")).arg(program);
                command
            }
        };
        let (limit, runtime) = (self.memory_limit, runtime.display());
        // The agent handles signals itself, and frames are symbolised here, where the debug data is read only once.
        let sanitizer = format!(
            "symbolize=0:detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:print_legend=0:\
             max_allocation_size_mb={limit}:hard_rss_limit_mb={limit}"
        );
        command
            .env_clear()
            .env("TSAN_OPTIONS", format!("{sanitizer}:halt_on_error=1:stack_trace_format='    #%n %p  (%m+%o)'"))
            .env("HWASAN_OPTIONS", &sanitizer)
            .env("ASAN_OPTIONS", sanitizer)
            .env("LD_LIBRARY_PATH", format!("{runtime}:{runtime}/beside"));
        command
    }

    pub(crate) fn run(&mut self, case: &Case) -> Result<Run> {
        let mut run = self.run_once(case)?;
        if run.blame == Some(Blame::Runtime) && self.is_models_fault(case, &run)? {
            run.blame = Some(Blame::Model);
        }
        Ok(run)
    }

    fn converse(&self, mut request: Request) -> Result<Transcript> {
        let mut command = self.command(&self.agent, &self.runtime_for(request.case.binding)?);
        let Place::Device(device, installed) = &self.place else {
            return agent::converse(command, &request, self.timeout);
        };
        for file in request.case.files_mut() {
            file.path = device.send(&file.path)?.into();
        }
        // The device times the case. From here, a hang could not be told from a connection that has gone silent.
        command.env(protocol::PATIENCE, self.timeout.as_millis().to_string());
        let mut transcript =
            agent::converse(device.carry(installed, &command), &request, self.timeout + device::SLACK)?;
        let status = device.ending(&mut transcript.log)?;
        transcript.status = (status.code() != Some(protocol::OUT_OF_PATIENCE)).then_some(status);
        Ok(transcript)
    }

    fn run_once(&mut self, case: &Case) -> Result<Run> {
        let learnt = case.explore.as_ref().map_or(Vec::new(), |_| self.learnt.clone());
        let request = Request { case: case.clone(), memory_limit: u64::from(self.memory_limit) << 20, learnt };
        let transcript = self.converse(request)?;
        let runtime = match transcript.events.first() {
            Some(Event::Hello { protocol: protocol::VERSION, library, version, has_xnnpack }) => {
                Runtime { library: self.symbols.find(library), version: version.clone(), has_xnnpack: *has_xnnpack }
            }
            Some(Event::Hello { .. }) => {
                let advice = kit::advice(&self.profile.to_string());
                return Err(Failure::Environment(anyhow!("the agent is of another release. {advice}")));
            }
            other => {
                let cause = match (other, transcript.status) {
                    (Some(Event::Error(cause)), _) => cause.clone(),
                    (_, Some(status)) => format!("{status}\n{}", transcript.log.trim_end()),
                    (_, None) => "it did not answer in time".into(),
                };
                let error = anyhow!("the agent of {} did not start: {cause}", self.profile);
                let blame_library = self.staged.is_some() && transcript.status.is_some();
                return Err(if blame_library { Failure::Input(error) } else { Failure::Environment(error) });
            }
        };
        let run = Run::new(case, runtime, transcript, &mut self.symbols).map_err(Failure::Environment)?;
        Ok(Run { device: self.device().map(|device| device.hardware.clone()), ..run })
    }

    /// Tells a model's fault from the runtime's by running controls.
    fn is_models_fault(&mut self, case: &Case, run: &Run) -> Result<bool> {
        let mut mended = case.clone();
        mended.steps.iter_mut().for_each(Step::mend_map);
        if mended != *case && self.run_once(&mended)?.signature != run.signature {
            return Ok(true);
        }
        self.is_unsound(&case.model)
    }

    /// Whether a model fails in its plainest use. A user's may need other shapes to run, and so only a crash counts.
    pub(crate) fn is_unsound(&mut self, model: &Model) -> Result<bool> {
        if model.may_be_invalid() && !self.unsound.contains_key(model) {
            let outcome = self.run_once(&plain_use(model))?.outcome;
            let is_users = matches!(model, Model::File(_));
            self.unsound
                .insert(model.clone(), if is_users { outcome == Outcome::Crash } else { outcome != Outcome::Clean });
        }
        Ok(self.unsound.get(model) == Some(&true))
    }
}

/// The plainest sequence of calls, at the model's own shapes and on zeros.
pub(crate) fn plain_use(model: &Model) -> Case {
    let steps = vec![
        Step::MapModel { model: 0, offset: 0, length: Default::default() },
        Step::CreateInterpreter { interpreter: 0, model: 0, threads: 1, xnnpack: false, cancellable: false },
        Step::Allocate { on: 0 },
        Step::Invoke { on: 0, with: Some(Vec::new()) },
    ];
    Case::new(Binding::C, model.clone(), steps)
}
