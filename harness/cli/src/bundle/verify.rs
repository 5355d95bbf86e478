//! What a standalone program must print to have failed the same way, and the run of `run.sh` that checks it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use scenario::{Binding, Rule};

use super::script::Script;
use crate::failure::Result;
use crate::kit;
use crate::outcome::Outcome;
use crate::profile::Profile;

/// A Rust bundle's first build compiles bindgen.
const PATIENCE: Duration = Duration::from_secs(1800);

/// The lines of `expected.txt`. There are none for a failure that only the harness's own oracles can see.
pub(super) fn marks(script: &Script, profile: Profile) -> Option<Vec<String>> {
    let (run, number) = (script.run, script.run.step.unwrap_or(script.end()));
    let mut marks = Vec::new();
    match (run.outcome, &run.crash) {
        (Outcome::Refused, _) => {
            marks.push(format!("step {number} was refused"));
            marks.extend(run.exception.clone());
            let is_copy = script.case.binding == Binding::C && run.buffer_bytes.is_some();
            marks.extend(run.tensor_bytes.filter(|_| is_copy).map(|bytes| format!("the tensor has {bytes} bytes")));
        }
        (Outcome::Timeout, _) => marks.push(format!("timed out in step {number}.")),
        (Outcome::Crash, Some(crash)) => {
            let signal = crash.signal.as_deref().map(|name| name.trim_start_matches("SIG"));
            marks.push(match (signal, profile.is_sanitised()) {
                _ if crash.class == "panic" => "panicked at".into(),
                // Where a forbidden race goes wrong is chance.
                (_, true) if run.rule == Some(Rule::SharedAcrossThreads) => "AddressSanitizer".into(),
                (_, false) if run.rule == Some(Rule::SharedAcrossThreads) => " (SIG".into(),
                (_, true) => format!(
                    "AddressSanitizer: {}",
                    signal.unwrap_or(&crash.class).replace("double-free", "attempting double-free")
                ),
                (_, false) => format!("({})", crash.class),
            });
            let is_named = |code: &&String| code.starts_with("SEGV_") || code.starts_with("BUS_");
            let is_certain = !profile.is_sanitised() && run.rule != Some(Rule::SharedAcrossThreads);
            marks.extend(crash.code.as_ref().filter(is_named).filter(|_| is_certain).map(|code| format!("({code})")));
            marks.push(format!("died in step {number}."));
        }
        _ => return None,
    }
    Some(marks)
}

pub(super) struct Verdict {
    /// Without the folders of any path.
    pub(super) log: String,
    /// Why the bundle is not verified, if it is not.
    pub(super) doubt: Option<String>,
    /// It was the machine's fault.
    pub(super) could_not_run: bool,
    /// That is because it has no compiler, or no emulator.
    pub(super) lacks_tool: bool,
    pub(super) twin_passed: bool,
}

/// A program in the environment that a bundle is verified in.
pub(super) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    // Cargo's own variables, when this runs under cargo, would point the build at the checkout.
    let is_cargos =
        |name: &str| name.starts_with("TFLITEC_") || name.starts_with("RUSTC_") || name == "CARGO_ENCODED_RUSTFLAGS";
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_cargos)) {
        command.env_remove(name);
    }
    // Only for speed: tflitec's build-time dependencies are compiled once for all bundles.
    command.envs(kit::find("bundle-builds").map(|folder| ("CARGO_BUILD_BUILD_DIR", folder)));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = kit::find("rust/bin").into_iter().chain(std::env::split_paths(&path)).chain(kit::find("qemu"));
    command.envs(std::env::join_paths(path).map(|it| ("PATH", it)));
    command
}

/// Runs the bundle in `folder` as its reader would.
pub(super) fn run(folder: &Path, script: &Script, left_out: &[PathBuf], library: Option<&Path>) -> Result<Verdict> {
    let mut command = command("bash");
    command.arg(folder.join("run.sh")).args(left_out).env_remove("TFLITE_LIBRARY").env_remove("LD_LIBRARY_PATH");
    command.envs(library.map(|path| ("TFLITE_LIBRARY", path)));
    let (status, output) = crate::agent::run_to_end(command, PATIENCE)?;

    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)(^|[ \t('"=`])/(?:[^ \t\n/():'"]+/)+"#).expect("the pattern is constant"));
    let log = FOLDERS.replace_all(&output, "$1").into_owned();
    let doubt = match status.and_then(|status| status.code()) {
        Some(0) => copy_differs(script, &log).then(|| "the program faulted at another place of its copy".into()),
        Some(1) => Some("the program did not fail the same way".into()),
        _ => Some(format!("run.sh could not run it: {}", log.lines().last().unwrap_or("it was stopped"))),
    };
    let could_not_run = !matches!(status.and_then(|status| status.code()), Some(0 | 1));
    Ok(Verdict {
        twin_passed: log.lines().rev().nth(1) == Some("== The corrected twin passed."),
        lacks_tool: log.starts_with("run.sh: ") && log.contains(" is needed. "),
        log,
        doubt,
        could_not_run,
    })
}

/// Whether the registers that the program printed tell of another copy than the case's.
fn copy_differs(script: &Script, log: &str) -> bool {
    let mut seen = None;
    let _ = triage::scan(log.as_bytes(), |report| seen = seen.or(report.copy));
    let ours = script.run.crash.as_ref().and_then(|crash| crash.copy.as_ref());
    seen.zip(ours).is_some_and(|(seen, ours)| serde_json::json!(seen) != serde_json::json!(ours))
}
