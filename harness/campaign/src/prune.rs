//! Merges corpora into one that reaches the same edges with fewer inputs.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, anyhow};
use case::Case;
use common::{Classify, Draft, Failure, Result, Scratch, files};
use runner::{FuzzTarget, Job, Profile, Runner, Settings, process};
use serde::Serialize;

use crate::launch::FEATURES;

#[derive(Serialize)]
pub struct Pruned {
    pub inputs_before: usize,
    pub inputs_after: usize,
}

/// To outlast a crash, libFuzzer starts itself again through a shell, with nothing quoted. So it gets a folder in which
/// every name is ours, and in which its own name is that of a script that starts it rightly, under QEMU too.
fn prepare(command: &mut Command, inputs: &[PathBuf], out: &Path) -> anyhow::Result<Scratch> {
    let work = Scratch::new()?;
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(OsStr::as_encoded_bytes);
    let words = shlex::bytes::try_join(words).map_err(std::io::Error::other)?;
    std::fs::write(work.path().join("again"), [b"#!/bin/sh\nexec ", &words[..], b" \"$@\"\n"].concat())?;
    std::fs::set_permissions(work.path().join("again"), PermissionsExt::from_mode(0o700))?;
    std::os::unix::fs::symlink(out, work.path().join("out"))?;
    std::fs::create_dir(work.path().join("in"))?;
    for (number, input) in inputs.iter().enumerate() {
        std::fs::copy(input, work.path().join(format!("in/{number}")))?;
    }
    command.current_dir(work.path()).arg0("./again").env("QEMU_ARGV0", "./again");
    command.args(["-merge=1", "-merge_control_file=control", FEATURES, "-detect_leaks=0", "out", "in"]);
    Ok(work)
}

/// Leaves the corpora as they are. `out` is a new or empty folder.
/// Unless a runtime is chosen, it runs on the first that an input has recorded.
pub fn prune(corpora: &[PathBuf], out: &Path, profile: Profile, settings: &Settings) -> Result<Pruned> {
    let inputs = files::find_cases(corpora).or_bad_input()?;
    let draft = Draft::open(out).or_bad_input()?;
    let recorded = inputs.iter().find_map(|input| Case::from_bytes(&std::fs::read(input).ok()?).ok()?.runtime);
    let runner = Runner::new(profile, settings, Job::fuzzing(recorded.as_deref()))?;
    if runner.device().is_some() {
        return Err(Failure::Input(anyhow!("prune runs on this machine; leave out --device")));
    }
    let mut command = runner.fuzzer(FuzzTarget::InterpOperators)?;
    let work = prepare(&mut command, &inputs, draft.path());
    let _work = work.context("cannot gather the inputs").or_environment()?;
    command.arg(format!("-timeout={}", runner.timeout().as_secs()));
    settings.progress.say(format!("running {} inputs on {}", inputs.len(), runner.profile()));
    let (status, log) = process::run_to_end(command, Duration::MAX)?;
    let kept = draft.path().read_dir().map_or(0, Iterator::count);
    if kept == 0 || !status.is_some_and(|it| it.success()) {
        let said = log.lines().last().unwrap_or_default();
        return Err(Failure::Environment(anyhow!("no input ran a model, or libFuzzer failed. It last said: {said}")));
    }
    draft.publish().or_environment()?;
    Ok(Pruned { inputs_before: inputs.len(), inputs_after: kept })
}
