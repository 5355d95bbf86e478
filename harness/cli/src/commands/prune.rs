//! `tflite-repro prune`

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::json;
use tempfile::TempDir;

use crate::campaign::launch::FEATURES;
use crate::draft::Draft;
use crate::failure::{Failure, Result};
use crate::options::Options;
use crate::output::{Answer, progress};
use crate::profile::Profile;
use crate::runner::Runner;
use crate::{agent, files};

/// Merge corpora into one that reaches the same edges with fewer inputs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro prune monday/corpus tuesday/corpus --out corpus")]
pub(crate) struct Args {
    /// Folders of inputs, which are left as they are
    #[arg(required = true, value_name = "CORPUS")]
    corpora: Vec<PathBuf>,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// host-asan, host-noarena or arm64-asan
    #[arg(long, value_enum, default_value = "host-asan", hide_possible_values = true)]
    profile: Profile,
    #[command(flatten)]
    options: Options,
}

/// To outlast a crash, libFuzzer starts itself again through a shell, with nothing quoted. So it gets a folder in which
/// every name is ours, and in which its own name is that of a script that starts it rightly, under QEMU too.
fn prepare(command: &mut Command, inputs: &[PathBuf], out: &Path) -> std::io::Result<TempDir> {
    let work = TempDir::with_prefix("tflite-repro-")?;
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

pub(crate) fn run(args: Args) -> Result<Answer> {
    let inputs = files::find_cases(&args.corpora).map_err(Failure::Input)?;
    let draft = Draft::open(&args.out).map_err(Failure::Input)?;
    let runner = Runner::new(args.profile, &args.options)?;
    if runner.device().is_some() {
        return Err(Failure::Input(anyhow!("prune runs on this machine; leave out --device")));
    }
    let mut command = runner.fuzzer()?;
    let work = prepare(&mut command, &inputs, draft.path());
    let _work = work.context("cannot gather the inputs").map_err(Failure::Environment)?;
    command.arg(format!("-timeout={}", runner.timeout.as_secs()));
    progress(&format!("running {} inputs on {}", inputs.len(), runner.profile));
    let (status, log) = agent::run_to_end(command, Duration::MAX)?;
    let kept = draft.path().read_dir().map_or(0, Iterator::count);
    if kept == 0 || !status.is_some_and(|it| it.success()) {
        let said = log.lines().last().unwrap_or_default();
        return Err(Failure::Environment(anyhow!("no input ran a model, or libFuzzer failed. It last said: {said}")));
    }
    draft.publish().map_err(Failure::Environment)?;
    let text = format!("{} inputs came down to {kept}, in {}\n", inputs.len(), args.out.display());
    Ok(Answer { text, json: json!({ "inputs_before": inputs.len(), "inputs_after": kept }), status: 0 })
}
