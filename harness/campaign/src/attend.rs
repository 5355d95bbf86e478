//! Attends a fuzzer that `cargo fuzz run` started, so that it stops only for news.
//!
//! libFuzzer ends at its first crash. But no list of conditions covers every invalid variant, or every way to a listed
//! fault. So the fuzzer runs as a campaign's worker, and its spare takes over after each crash that is no new finding.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::Context;
use runner::{Classify, Result, Runner, Scratch, process};
use scenario::protocol::{KNOWN_FAULTS_VARIABLE, RESUME, SPARE_WAITS};

use crate::findings::Examiner;
use crate::pending::Memory;
use crate::state::{Finding, Folder, State};
use crate::{launch, pending};

const TIME_FLAG: &str = "-max_total_time=";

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

/// Examines a copy of the artifact. If the fuzzer may go on, the artifact goes, and this says in what state it is.
fn excuse(examiner: &mut Examiner, artifact: &Path, stop_for: &[String]) -> Result<Option<Memory>> {
    let copy = examiner.folder.join("pending").join(artifact.file_name().unwrap_or_default());
    std::fs::copy(artifact, copy).with_context(|| format!("cannot read {}", artifact.display())).or_environment()?;
    let unreproduced = examiner.state.unreproduced.len();
    let memory = pending::take_all(examiner)?;
    let state = &examiner.state;
    let is_excused = news(state, stop_for).is_none() && state.set_aside.is_empty();
    if state.unreproduced.len() > unreproduced {
        let message = format!("warning: {} stopped the fuzzer, and runs clean on its own", artifact.display());
        examiner.runner.settings().progress.say(message);
    } else if is_excused {
        std::fs::remove_file(artifact).or_environment()?;
    }
    Ok(is_excused.then_some(memory))
}

/// One start of the fuzzer, with the spares that take over from it.
#[derive(Default)]
struct Log {
    /// The lines of a crash that has not been excused.
    report: Vec<String>,
    /// The input of that crash, until it has been examined.
    artifact: Option<PathBuf>,
    is_done: bool,
    /// The crash is excused, but its spare is not to be trusted.
    needs_new_start: bool,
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
            let Some(artifact) = log.artifact.take() else { break };
            let Some(memory) = excuse(examiner, &artifact, stop_for)? else { break };
            log.report.clear();
            log.needs_new_start = memory == Memory::Suspect;
            if log.needs_new_start {
                break;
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

/// In seconds. libFuzzer takes 0 for none.
fn time_limit(arguments: &[OsString]) -> Option<u64> {
    let given = arguments.iter().rev().find_map(|word| word.to_str()?.strip_prefix(TIME_FLAG)?.parse().ok());
    given.filter(|&seconds| seconds > 0)
}

/// Runs a fuzz target with these arguments, until it ends by itself or finds something new or a fault of `stop_for`.
pub fn attend(runner: &mut Runner, program: &Path, arguments: &[OsString], stop_for: &[String]) -> Result<Attended> {
    let scratch = Scratch::new().or_environment()?;
    let (folder, mut state) = Folder::open(&scratch.path().join("campaign"), runner).or_environment()?;
    folder.save(&state).or_environment()?;
    let (mut fuzzer, started) = (worker(runner, &folder, program, arguments), Instant::now());
    let (mut examiner, mut last_artifact) = (Examiner { folder: &folder, state: &mut state, runner }, None);
    let log = loop {
        let log = follow(&mut fuzzer, &mut examiner, stop_for)?;
        // It has no spare while it reads its corpus. It starts again, unless the same input has stopped it twice.
        match &log.artifact {
            _ if log.needs_new_start => {}
            Some(artifact) if log.artifact != last_artifact && excuse(&mut examiner, artifact, stop_for)?.is_some() => {
                last_artifact = log.artifact;
            }
            _ => break log,
        }
        // Of two such flags, libFuzzer takes the later.
        let left = time_limit(arguments).map(|limit| limit.saturating_sub(started.elapsed().as_secs()).max(1));
        fuzzer.args(left.map(|left| format!("{TIME_FLAG}{left}")));
    };
    log.report.iter().for_each(|line| runner.settings().progress.say(line));
    if let Some(finding) = news(&state, stop_for) {
        let kept = tempfile::TempDir::with_prefix("tflite-repro-finding-").or_environment()?.keep();
        std::fs::rename(folder.join(""), &kept).or_environment()?;
        return Ok(Attended::Found(finding.clone().into(), kept));
    }
    Ok(if log.is_done && log.report.is_empty() { Attended::Finished(state.into()) } else { Attended::Stopped })
}
