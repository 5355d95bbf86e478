//! Watches a program on this machine, under QEMU if it is for aarch64 and the machine is not.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use common::{Classify, Modules, Result, Scratch};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use object::{Architecture, Object};
use runner::Arch;
use trace::variables;

use super::hooks::Hooks;
use super::signals::{self, Sender};
use super::{Ended, Launch, Unseen, setup_part, unseen};

pub(super) fn run(launch: &Launch) -> Result<Ended> {
    let arch = if is_for_aarch64(launch.program.as_ref()) { Arch::Aarch64 } else { Arch::HOST };
    let (recorder, traces) = (launch.recorder(arch)?, launch.traces.canonicalize().or_environment()?);
    // LD_PRELOAD cannot hold a path with a space or a colon, which the kit's or TMPDIR's may have.
    let work = Scratch::private_in("/tmp".as_ref()).context("cannot make a folder in /tmp").or_environment()?;
    let (link, loaded) = (work.path().join("recorder.so"), work.path().join("loaded"));
    std::os::unix::fs::symlink(recorder, &link).and_then(|()| std::fs::create_dir(&loaded)).or_environment()?;

    let (mut command, modules) = if arch.is_emulated() {
        under_qemu(launch, &link)?
    } else {
        let mut command = Command::new(&launch.program);
        command.env("LD_PRELOAD", before_users("LD_PRELOAD", &link));
        (command, Modules::Here)
    };
    command.args(&launch.arguments).stdout(launch.output());
    command.envs(Hooks::write(work.path(), launch.kit).or_environment()?.environment());
    command.env(variables::TRACES, traces).env(variables::LOADED, &loaded).env_remove(variables::KEEP_DATA);
    if launch.keep_data {
        command.env(variables::KEEP_DATA, "1");
    }
    // GCC's ASan refuses to start unless it is the first library.
    command.env("ASAN_OPTIONS", before_users("ASAN_OPTIONS", "verify_asan_link_order=0"));

    let context = || format!("cannot start {}", launch.program.display());
    let mut child = command.spawn().with_context(context).or_bad_input()?;
    let process = Pid::from_raw(child.id().cast_signed());
    let (status, interrupted) = signals::wait(&mut child, |signal, sender| {
        // The program is in our group, so that it can use the terminal, and has the terminal's signals already.
        if sender == Sender::Process {
            let _ = kill(process, signal);
        }
    })?;
    let unseen = (!launch.keep_traces_with_calls()).then(|| why_unseen(launch, &loaded)).transpose()?;
    Ok(Ended { status, interrupted, unseen, modules })
}

fn is_for_aarch64(program: &Path) -> bool {
    // A bare name is looked for on the PATH, and not in this folder.
    let is_path = program.components().count() > 1 && program.is_file();
    let Some(Ok(file)) = is_path.then(|| std::fs::File::open(program)) else { return false };
    object::File::parse(&object::ReadCache::new(file)).is_ok_and(|file| file.architecture() == Architecture::Aarch64)
}

fn under_qemu(launch: &Launch, recorder: &Path) -> Result<(Command, Modules)> {
    let qemu = launch.kit.need("qemu", "QEMU", setup_part(Arch::Aarch64)).or_environment()?;
    let system = std::env::var_os("QEMU_LD_PREFIX").map_or_else(|| qemu.join("sysroot"), Into::into);
    let mut command = Command::new(qemu.join("qemu-aarch64"));
    command.args(["-cpu", "cortex-a76", "-L"]).arg(&system);
    command.arg("-E").arg(format!("LD_PRELOAD={}", recorder.display())).arg("--").arg(&launch.program);
    Ok((command, Modules::Under(system)))
}

/// A list with colons: ours, and then what the user has in this variable.
fn before_users(variable: &str, ours: impl AsRef<OsStr>) -> OsString {
    let mut list = ours.as_ref().to_owned();
    if let Some(users) = std::env::var_os(variable) {
        list.extend([OsStr::new(":"), &users]);
    }
    list
}

fn why_unseen(launch: &Launch, loaded: &Path) -> Result<Unseen> {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(unseen::survey(&launch.program.to_string_lossy())).env("loaded", loaded);
    Ok(Unseen::read(&shell.output().context("cannot start sh").or_environment()?.stdout))
}
