//! Attends a fuzzer that `cargo fuzz run` started, so that it stops only for news.
//!
//! libFuzzer ends at its first crash. But no list of conditions covers every invalid variant, or every way to a listed
//! fault. So the fuzzer runs as a campaign's worker, and its spare takes over after each crash that is no new finding.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use runner::{Classify, Result, Runner, Scratch, process};
use scenario::protocol::{KNOWN_FAULTS_VARIABLE, RESUME, SPARE_WAITS};

use crate::findings::Examiner;
use crate::state::{Finding, Folder, State};
use crate::{launch, pending};

/// How an attended fuzzer ended.
pub enum Attended {
    /// It ran for as long as it was asked to. The state has what it went past.
    Finished(Box<State>),
    /// It stopped for this finding, and the folder is a campaign's. libFuzzer's artifact is where it was written.
    Found(Box<Finding>, PathBuf),
    /// It stopped for another reason, which its log gives.
    Stopped,
}

/// Whether this line of the log starts the report of a crash: a sanitizer's, libFuzzer's, or a panic's.
fn starts_report(line: &str) -> bool {
    ["==", "ALARM: ", "AddressSanitizer:", "thread '"].iter().any(|start| line.starts_with(start))
}

/// The first finding that is new, or is listed under one of these ids. `all` stands for every id.
fn news<'a>(state: &'a State, stop_for: &[String]) -> Option<&'a Finding> {
    let is_wanted = |listed: &String| stop_for.iter().any(|id| id == listed || id == "all");
    state.findings.iter().find(|finding| finding.known_as.as_ref().is_none_or(is_wanted))
}

/// Examines a copy of the artifact, and says whether the fuzzer may go on. If so, the artifact goes.
fn is_excused(examiner: &mut Examiner, artifact: &Path, stop_for: &[String]) -> Result<bool> {
    let copy = examiner.folder.join("pending").join(artifact.file_name().unwrap_or_default());
    std::fs::copy(artifact, copy).with_context(|| format!("cannot read {}", artifact.display())).or_environment()?;
    let unreproduced = examiner.state.unreproduced.len();
    pending::take_all(examiner)?;
    let state = &examiner.state;
    let is_excused = news(state, stop_for).is_none() && state.set_aside.is_empty();
    if state.unreproduced.len() > unreproduced {
        let message = format!("warning: {} stopped the fuzzer, and runs clean on its own", artifact.display());
        examiner.runner.settings().progress.say(message);
    } else if is_excused {
        std::fs::remove_file(artifact).or_environment()?;
    }
    Ok(is_excused)
}

/// One start of the fuzzer, with the spares that take over from it.
#[derive(Default)]
struct Log {
    /// The lines of a crash that has not been excused.
    report: Vec<String>,
    /// The input of that crash, until it has been examined.
    artifact: Option<PathBuf>,
    is_done: bool,
}

/// Passes the fuzzer's log on, but for the reports of the crashes that are excused.
fn follow(fuzzer: &mut Command, examiner: &mut Examiner, stop_for: &[String]) -> Result<Log> {
    let mut worker = fuzzer.spawn().context("cannot start the fuzzer").or_environment()?;
    // The worker and its spare exit when their input closes.
    let (mut input, lines) = worker.stdin.take().zip(worker.stderr.take()).expect("both were piped");
    let (mut log, progress) = (Log::default(), examiner.runner.settings().progress.clone());
    for line in BufReader::new(lines).split(b'\n').map_while(std::io::Result::ok) {
        let line = String::from_utf8_lossy(&line).into_owned();
        if line == SPARE_WAITS {
            match log.artifact.take() {
                Some(artifact) if is_excused(examiner, &artifact, stop_for)? => log.report.clear(),
                _ => break,
            }
            input.write_all(&[RESUME]).context("the fuzzer's spare has gone").or_environment()?;
        } else if line.starts_with('#') || line.starts_with("Done ") {
            // It has gone on, so what looked like a report was a warning.
            log.is_done |= line.starts_with("Done ");
            log.report.drain(..).chain([line]).for_each(|line| progress.say(line));
        } else if starts_report(&line) || !log.report.is_empty() {
            log.artifact = line.split_once("Test unit written to ").map(|(_, path)| path.into()).or(log.artifact);
            log.report.push(line);
        } else if !line.is_empty() {
            progress.say(line);
        }
    }
    drop(input);
    worker.wait().or_environment()?;
    process::check_interrupt()?;
    Ok(log)
}

/// The fuzzer as a campaign's worker. The user's own flags and options come last, and so prevail.
fn worker(runner: &Runner, folder: &Folder, program: &Path, arguments: &[OsString]) -> Command {
    let (mut fuzzer, sanitizer) = (Command::new(program), std::env::var("ASAN_OPTIONS").unwrap_or_default());
    launch::make_worker(&mut fuzzer, runner);
    // Each crash is replayed by an agent, which gives it its frames far sooner than the sanitizer would.
    fuzzer.args(arguments).env("ASAN_OPTIONS", format!("symbolize=0:malloc_context_size=0:{sanitizer}"));
    fuzzer.env(KNOWN_FAULTS_VARIABLE, folder.join("learnt.ron")).stdin(Stdio::piped()).stderr(Stdio::piped());
    fuzzer
}

/// Runs a fuzz target with these arguments, until it ends by itself or finds something new or a fault of `stop_for`.
pub fn attend(runner: &mut Runner, program: &Path, arguments: &[OsString], stop_for: &[String]) -> Result<Attended> {
    let scratch = Scratch::new().or_environment()?;
    let (folder, mut state) = Folder::open(&scratch.path().join("campaign"), runner).or_environment()?;
    folder.save(&state).or_environment()?;
    let mut fuzzer = worker(runner, &folder, program, arguments);
    let (mut examiner, mut last_artifact) = (Examiner { folder: &folder, state: &mut state, runner }, None);
    let log = loop {
        let log = follow(&mut fuzzer, &mut examiner, stop_for)?;
        // It has no spare while it reads its corpus. It starts again, unless the same input has stopped it twice.
        match &log.artifact {
            Some(artifact) if log.artifact != last_artifact && is_excused(&mut examiner, artifact, stop_for)? => {
                last_artifact = log.artifact;
            }
            _ => break log,
        }
    };
    log.report.iter().for_each(|line| runner.settings().progress.say(line));
    if let Some(finding) = news(&state, stop_for) {
        let kept = tempfile::TempDir::with_prefix("tflite-repro-finding-").or_environment()?.keep();
        std::fs::rename(folder.join(""), &kept).or_environment()?;
        return Ok(Attended::Found(finding.clone().into(), kept));
    }
    Ok(if log.is_done && log.report.is_empty() { Attended::Finished(state.into()) } else { Attended::Stopped })
}
