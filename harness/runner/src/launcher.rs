//! Starts an agent or a fuzzer for one target: on this machine, under QEMU or on a device.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use case::protocol::{self, ANDROID_NAME, RUNTIME_NAME, Request};
use case::{Binding, Interface};
use common::{Classify, Failure, Modules, Result, Scratch};

use crate::agent::{self, Transcript};
use crate::device::{self, Device, Installed};
use crate::resident::Resident;

use crate::{AndroidLibrary, Arch, Detector, Job, Profile, RuntimeId, Settings, Target, Wheel};

/// A target of `cargo fuzz`.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum FuzzTarget {
    InterpCopy,
    InterpOperators,
}

/// Where a target runs.
enum Transport {
    Here,
    /// The folder with `qemu-aarch64` and its `sysroot`.
    Qemu(PathBuf),
    /// With the agent that is there.
    Device(Arc<Device>, Installed),
}

pub(crate) struct Launcher {
    pub(crate) settings: Settings,
    pub(crate) profile: Profile,
    pub(crate) target: Target,
    /// That of its job, by which it names what is not set up.
    binding: Binding,
    transport: Transport,

    agent: PathBuf,
    /// For a user's library: a folder that holds it under the name that the agent loads.
    users_library: Option<Scratch>,
    /// Whether to keep an agent between runs, where that can be done.
    pub(crate) reuses_agent: bool,
    /// Each has loaded the library for one binding.
    residents: HashMap<Binding, Resident>,
}

fn link_library(library: &Path) -> anyhow::Result<Scratch> {
    let (library, folder) = (library.canonicalize()?, Scratch::new()?);
    symlink(&library, folder.path().join(RUNTIME_NAME))?;
    symlink(library.parent().context("a file has a folder")?, folder.path().join("beside"))?;
    Ok(folder)
}

fn link_android(library: &AndroidLibrary, system_libraries: &Path) -> anyhow::Result<Scratch> {
    let folder = Scratch::new()?;
    symlink(library.file(), folder.path().join(ANDROID_NAME))?;
    // The agent does not start without a library of this name, though here it calls nothing there. This one is empty.
    symlink(system_libraries.join("libdl.so.2"), folder.path().join(RUNTIME_NAME))?;
    Ok(folder)
}

impl Launcher {
    /// Finds all that this profile needs, and sends it to the device if there is one.
    pub(crate) fn new(asked: Profile, settings: &Settings, job: Job) -> Result<Self> {
        let (profile, target) = settings.target(asked, job)?;
        let users_library = match settings.users_library() {
            Some(library) => {
                let context = || format!("cannot use {} as the runtime", library.display());
                settings.check_runtime(profile, target).with_context(context).or_bad_input()?;
                Some(link_library(library).with_context(context).or_environment()?)
            }
            None => settings.check_runtime(profile, target).map(|()| None).or_bad_input()?,
        };
        let mut launcher = Launcher {
            settings: settings.clone(),
            profile,
            target,
            binding: job.binding,
            transport: Transport::Here,
            agent: PathBuf::new(),
            users_library,
            reuses_agent: false,
            residents: HashMap::new(),
        };
        let is_under_qemu = settings.device.is_none() && profile.arch().is_emulated();
        if is_under_qemu && target.detector == Detector::Tsan {
            return Err(Failure::Environment(anyhow!(
                "TSan cannot run under QEMU's user mode. Give {profile} a --device; scripts/guest.sh boots one"
            )));
        }
        launcher.agent =
            launcher.need(&target.agent()).or_else(|missing| settings.kit.find(&target.lean_agent()).ok_or(missing))?;
        if is_under_qemu {
            launcher.transport = Transport::Qemu(settings.kit.qemu()?);
        }
        if let Some(library) = settings.android_library() {
            launcher.users_library = Some(link_android(library, &launcher.system_libraries()?).or_environment()?);
        }
        // What another binding loads is looked for, or fetched, when a case needs it.
        let calls_c_api = job.binding.abilities().interface == Interface::C && target.has_c_api();
        if settings.device.is_none() && !calls_c_api {
            return Ok(launcher);
        }
        let library = launcher.library_folder(Binding::C)?;
        if let Some(device) = &settings.device {
            let installed = device.install(&launcher.agent, &library, &launcher.system_libraries()?)?;
            launcher.transport = Transport::Device(device.clone(), installed);
        }
        Ok(launcher)
    }

    /// The argument that makes set-up build this target for a binding.
    pub(crate) fn setup_part(&self, binding: Binding) -> String {
        let binding = if binding == Binding::C && !self.target.has_c_api() { Binding::Python } else { binding };
        self.profile.setup_part(self.target.runtime, binding)
    }

    fn need(&self, name: &str) -> Result<PathBuf> {
        let what = format!("the profile {}, which lacks {name},", self.profile);
        let binding = if self.profile.can_run(self.binding) { self.binding } else { Binding::C };
        self.settings.kit.need(name, &what, &self.setup_part(binding)).or_environment()
    }

    /// The folder of the C and C++ libraries that the target's programs run on.
    fn system_libraries(&self) -> Result<PathBuf> {
        if self.target.arch.is_emulated() {
            return Ok(self.settings.kit.qemu()?.join("sysroot/lib"));
        }
        let maps = std::fs::read_to_string("/proc/self/maps").or_environment()?;
        let files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
        let libc = { files }.find(|file| {
            file.file_name().is_some_and(|name| name == "libc.so.6" || name.as_encoded_bytes().starts_with(b"libc-"))
        });
        Ok(libc.and_then(Path::parent).context("cannot find the C library").or_environment()?.into())
    }

    /// The wheel that a binding such as Python's loads.
    fn wheel(&self, binding: Binding) -> Result<Wheel> {
        let (Target { arch, runtime, .. }, interface) = (self.target, binding.abilities().interface);
        if self.has_users_library() || self.settings.device.is_some() || !runtime.offers(interface, arch) {
            let having = RuntimeId::all().filter(|runtime| runtime.offers(interface, arch));
            return Err(Failure::Input(anyhow!(
                "the {binding} binding runs with no --device, on these wheels of Google's: {}",
                having.map(|runtime| runtime.to_string()).collect::<Vec<_>>().join(", ")
            )));
        }
        Wheel::need(&self.settings.kit, runtime, arch)
    }

    /// The agent, in the environment in which it finds what this binding loads.
    pub(crate) fn agent_for(&self, binding: Binding) -> Result<Command> {
        if let Some(library) = self.settings.android_library() {
            if !AndroidLibrary::BINDINGS.contains(&binding) {
                return Err(Failure::Input(anyhow!(
                    "an Android library takes the bindings c and jni, and not {binding}"
                )));
            }
            let mut command = self.command(&self.agent, &self.library_folder(binding)?);
            command.env(protocol::ANDROID_BINDING, library.binding_for(binding).to_string());
            return Ok(command);
        }
        let interface = binding.abilities().interface;
        if !interface.is_in_wheel() {
            let library = self.library_folder(binding)?;
            // A lean agent has no other binding.
            let agent = if binding == Binding::C { self.agent.clone() } else { self.need(&self.target.agent())? };
            return Ok(self.command(&agent, &library));
        }
        let wheel = self.wheel(binding)?;
        let mut command = self.command(wheel.loader().as_ref().unwrap_or(&self.agent), Path::new(""));
        command.args(wheel.loader().map(|_| &self.agent));
        command.envs(wheel.environment()).env(protocol::INTERFACE, interface.to_string());
        Ok(command)
    }

    /// The folder that holds the library which this binding loads.
    fn library_folder(&self, binding: Binding) -> Result<PathBuf> {
        let interface = binding.abilities().interface;
        match (interface, &self.users_library) {
            (Interface::C, Some(folder)) => Ok(folder.path().into()),
            (Interface::C, None) if self.target.runtime.is_built_from_source() => self.need(&self.target.folder()),
            (Interface::C, None) if self.target.has_c_api() => {
                let Target { arch, runtime, .. } = self.target;
                let part = format!("library{}@{runtime}", if arch.is_emulated() { "-arm64" } else { "" });
                self.settings.kit.fetch(&self.target.folder(), &format!("the runtime {runtime} for {arch}"), &part)
            }
            (Interface::C | Interface::Python | Interface::CompiledModel, _) => Err(Failure::Input(anyhow!(
                "the wheel {} has no C API, and so serves neither a --device nor libFuzzer",
                self.target.runtime
            ))),
            (Interface::Jni, None)
                if self.profile.can_run(binding)
                    && self.target.runtime.offers(interface, self.target.arch)
                    && self.settings.device.is_none() =>
            {
                let (folder, what) = (self.target.java_folder(), format!("the java binding on {}", self.profile));
                self.settings.kit.need(&folder, &what, &self.setup_part(binding)).or_environment()
            }
            (Interface::Jni, _) => Err(Failure::Input(anyhow!(
                "the java binding runs on host-asan and host-guard, on the runtime 2.14 alone, and with no --device"
            ))),
        }
    }

    pub(crate) fn has_users_library(&self) -> bool {
        self.users_library.is_some()
    }

    /// Whether programs run on this machine's own processor, and so at full speed.
    pub(crate) fn is_native(&self) -> bool {
        matches!(self.transport, Transport::Here)
    }

    /// Where to find the files that the programs name in their stacks.
    pub(crate) fn modules(&self) -> Modules {
        match &self.transport {
            Transport::Here => Modules::Here,
            Transport::Qemu(qemu) => Modules::Under(qemu.join("sysroot")),
            Transport::Device(_, installed) => Modules::Sent(installed.origins.clone()),
        }
    }

    fn command(&self, program: &Path, library_folder: &Path) -> Command {
        let mut command = match &self.transport {
            Transport::Here | Transport::Device(..) => Command::new(program),
            Transport::Qemu(qemu) => {
                let mut command = Command::new(qemu.join("qemu-aarch64"));
                // A phone's core. QEMU's default has SVE, and the C library would choose another memcpy.
                command.args(["-cpu", "cortex-a76", "-L"]).arg(qemu.join("sysroot")).arg(program);
                command
            }
        };
        let (limit, folder) = (self.settings.memory_limit_mib, library_folder.display());
        // The agent handles signals itself, and frames are symbolised here, where the debug data is read only once.
        let sanitizer = format!(
            "symbolize=0:detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:print_legend=0:\
             max_allocation_size_mb={limit}:hard_rss_limit_mb={limit}"
        );
        command
            .env_clear()
            .env("TSAN_OPTIONS", format!("{sanitizer}:halt_on_error=1:stack_trace_format='    #%n %p  (%m+%o)'"))
            // Random tags match by chance in one run of 255, which hides a fault. Counted ones are the same in each run.
            .env("HWASAN_OPTIONS", format!("{sanitizer}:random_tags=0"))
            .env("ASAN_OPTIONS", sanitizer)
            .env("LD_LIBRARY_PATH", format!("{folder}:{folder}/beside"));
        command
    }

    /// `None` if the resident agent has gone. An agent of the usual kind can then say why.
    fn ask_resident(&mut self, request: &Request, timeout: Duration) -> Result<Option<Transcript>> {
        let binding = request.case.binding;
        let mut resident = match self.residents.remove(&binding) {
            Some(resident) => resident,
            None => {
                let mut command = self.agent_for(binding)?;
                command.envs((!self.has_users_library()).then_some((protocol::WARM_UP, "1")));
                Resident::start(command)?
            }
        };
        let transcript = resident.converse(request, timeout)?;
        if transcript.as_ref().is_some_and(|transcript| transcript.status.is_some()) {
            self.residents.insert(binding, resident);
        }
        Ok(transcript)
    }

    /// Ends the resident agents, and with them all that earlier cases have left in their memory.
    pub(crate) fn end_residents(&mut self) {
        self.residents.clear();
    }

    /// Ends their copies alone, which is far quicker than to start them again.
    pub(crate) fn end_copies(&mut self, timeout: Duration) {
        self.residents.retain(|_, resident| resident.end_copy(timeout));
    }

    /// Starts an agent, gives it the request, and hears it out.
    pub(crate) fn converse(&mut self, mut request: Request, timeout: Duration) -> Result<Transcript> {
        // A JVM does not survive a fork.
        let can_reuse = self.settings.device.is_none() && request.case.binding.abilities().interface != Interface::Jni;
        if self.reuses_agent
            && can_reuse
            && let Some(transcript) = self.ask_resident(&request, timeout)?
        {
            return Ok(transcript);
        }
        let mut command = self.agent_for(request.case.binding)?;
        let Transport::Device(device, installed) = &self.transport else {
            return agent::converse(command, &request, timeout);
        };
        for file in request.case.files_mut() {
            file.path = device.send(&file.path)?.into();
        }
        // The device times the case. From here, a hang could not be told from a connection that has gone silent.
        command.env(protocol::PATIENCE, timeout.as_millis().to_string());
        let mut transcript = agent::converse(device.carry(installed, &command), &request, timeout + device::SLACK)?;
        let status = device.ending(&mut transcript.log)?;
        transcript.status = (status.code() != Some(protocol::OUT_OF_PATIENCE)).then_some(status);
        Ok(transcript)
    }

    fn fuzzer_file(&self, name: FuzzTarget) -> Result<PathBuf> {
        self.profile.check_can_fuzz()?;
        let Target { arch, runtime, detector } = self.target;
        if self.settings.android_library().is_some() || !(self.has_users_library() || runtime.is_built_from_source()) {
            let message = "a campaign needs a glibc library that counts its edges, such as the runtime current";
            return Err(Failure::Input(anyhow!(message)));
        }
        let on_arm64 = if !self.profile.is_host() && arch == Arch::Aarch64 { "-arm64" } else { "" };
        let with_guard = if detector == Detector::Guard { "-guard" } else { "" };
        let mut parts = format!("fuzz{on_arm64}{with_guard}");
        if runtime != RuntimeId::newest_from_source() && runtime.is_built_from_source() {
            parts += &format!("@{runtime}");
        }
        if !self.has_users_library() {
            parts += &format!(" {}", self.setup_part(Binding::C));
        }
        let name = format!("fuzzers/{arch}{with_guard}-{name}");
        self.settings.kit.need(&name, "the fuzzer", &parts).or_environment()
    }

    pub(crate) fn fuzzer(&self, name: FuzzTarget) -> Result<Command> {
        let mut command = self.command(&self.fuzzer_file(name)?, &self.library_folder(Binding::C)?);
        // Each crash is replayed by an agent, which gives it its frames. To keep the stack of every allocation here
        // would take a tenth of the time, and memory that ASan never gives back.
        command.env(
            "ASAN_OPTIONS",
            "symbolize=0:detect_leaks=0:detect_odr_violation=0:malloc_context_size=0:handle_abort=1:print_legend=0",
        );
        if !self.has_users_library() {
            command.env(protocol::RUNTIME_VARIABLE, self.target.runtime.to_string());
        }
        Ok(command)
    }

    pub(crate) fn install_fuzzer(&self, device: &Device, name: FuzzTarget) -> Result<Installed> {
        device.install(&self.fuzzer_file(name)?, &self.library_folder(Binding::C)?, &self.system_libraries()?)
    }
}
