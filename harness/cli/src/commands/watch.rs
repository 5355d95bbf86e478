//! `tflite-repro watch`

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use intake::Traces;
use runner::text::row;
use runner::{Classify, Draft, Failure, Modules, Profile, Result};
use serde_json::json;
use watch::{Ended, Launch, Made, Replay};

use crate::breaches;
use crate::options::{Options, profile_name};
use crate::output::{Answer, progress, status_of};

/// Run your own program unchanged, and name each call of its that breaks a rule of TFLite's
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro watch --out watched -- ./app model.tflite\n  \
                        tflite-repro watch --out watched -- python3 classify.py\n  \
                        tflite-repro watch --out watched --guard -- ./app model.tflite")]
pub(crate) struct Args {
    /// A new or empty folder, for the traces, the case and its bundle
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Unmap what the program frees, so that a read through an old pointer faults
    #[arg(long)]
    guard: bool,
    /// Keep the latest data of each input, for the case
    #[arg(long)]
    keep_data: bool,
    /// Only check the calls, and make no case
    #[arg(long)]
    no_case: bool,
    /// Put your own model, and any data that was kept, in the bundle
    #[arg(long)]
    include_model: bool,
    /// Where to run the case [default: the first that is set up of host-asan and host-guard]
    #[arg(long, value_parser = profile_name())]
    profile: Option<Profile>,
    #[command(flatten)]
    options: Options,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// How the program ended, as a shell would give it.
fn status(ended: &Ended) -> i32 {
    ended.status.code().unwrap_or_else(|| 128 + ended.status.signal().unwrap_or(0))
}

/// A sanitizer, a JVM or a shell turns a fatal signal into an exit status, and so the traces are asked too.
fn has_crashed(ended: &Ended, traces: &Traces) -> bool {
    let died_in_call = !ended.status.success() && traces.processes.iter().any(|process| process.unfinished.is_some());
    let has_fault = traces.processes.iter().any(|process| process.fault.is_some());
    has_fault || (!ended.interrupted && (ended.status.signal().is_some() || died_in_call))
}

/// Leaves `DIR` free for the next try when there is nothing in it.
fn remove_if_empty(traces: &Path) {
    let _ = std::fs::remove_dir(traces);
}

/// `after_program` is called once the program has ended. Until then its signals are its own.
pub(crate) fn run(args: Args, is_json: bool, after_program: impl FnOnce() -> Result<()>) -> Result<Answer> {
    Draft::check(&args.out).or_bad_input()?;
    let (settings, folder) = (args.options.settings()?, args.out.join("traces"));
    let launch = Launch {
        program: args.command[0].clone(),
        arguments: args.command[1..].to_vec(),
        traces: &folder,
        guard: args.guard,
        keep_data: args.keep_data,
        output_to_stderr: is_json,
        kit: &settings.kit,
        device: settings.device.as_deref(),
    };
    let ended = launch.run();
    remove_if_empty(&folder);
    let mut ended = ended?;
    after_program()?;

    let is_emulated = matches!(ended.modules, Modules::Under(_));
    let traces = match ended.unseen {
        None => Traces::read(&[folder], std::mem::replace(&mut ended.modules, Modules::Here), None).or_environment()?,
        Some(_) => Traces::default(),
    };
    let has_crashed = has_crashed(&ended, &traces);
    let (outcome, exit) = match () {
        _ if !traces.breaches.is_empty() => ("breach", 1),
        _ if has_crashed => ("crash", 1),
        _ if ended.interrupted => ("interrupted", status_of(&Failure::Interrupted)),
        _ if ended.unseen.is_some() => ("not_watched", 2),
        _ if !traces.doubts().is_empty() => ("incomplete", 3),
        _ => ("clean", 0),
    };

    let mut text = match &ended.unseen {
        Some(unseen) => format!("Not watched: {unseen}.\n"),
        None => breaches::headline(&traces),
    };
    let ending = if ended.interrupted {
        "was interrupted"
    } else if has_crashed {
        "crashed"
    } else {
        "ended"
    };
    row(&mut text, "program", format_args!("{ending}, with {}", ended.status));
    text += &breaches::details(&traces);
    let replay = Replay {
        traces: &traces,
        has_failed: !ended.status.success() && !ended.interrupted,
        is_emulated,
        out: &args.out,
        models: Vec::new(),
        profile: args.profile,
        include_model: args.include_model,
    };
    // The breaches stand, whatever becomes of the case.
    let made = if args.no_case { Ok(Made::default()) } else { replay.run(&settings) };
    let made =
        made.unwrap_or_else(|failure| Made { replayed: None, notes: vec![format!("There is no case: {failure}")] });
    text += &crate::replayed::case_text(&made, &args.out);

    let mut json = json!({
        "outcome": outcome,
        "status": status(&ended),
        "signal": ended.signal_name(),
        "crashed": has_crashed,
        "reason": ended.unseen.as_ref().map(ToString::to_string),
    });
    breaches::add_json(&mut json, &traces);
    crate::replayed::add_case_json(&mut json, &made, &args.out);
    // With nothing to report, standard output is the program's alone.
    if exit != 1 && (!is_json || ended.unseen.is_some()) {
        progress(std::mem::take(&mut text).trim_end());
    }
    Ok(Answer { text, json, status: exit })
}
