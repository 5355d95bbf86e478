//! Records the real runs on which `tests/verdicts.rs` tests the verdicts. From the checkout, after `scripts/setup.sh all`:
//!
//!     cargo run --release -p tflite-repro-reproduce --example record -- PROFILE REPORT RECORDING

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow};
use case::{Binding, Case};
use common::Progress;
use reproduce::{Findings, Inquiry, investigate};
use runner::{Execute, Job, Kit, Run, Runner, Settings};

/// Keeps the first run of each case, under the case's `about`.
struct Recorder {
    runner: Runner,
    runs: BTreeMap<String, Run>,
}

/// Leaves out what no verdict reads, and the folders of this machine.
fn tidy(mut run: Run) -> Run {
    let last_part = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    run.runtime.library = last_part(&run.runtime.library.to_string_lossy()).into();
    if let Some(crash) = &mut run.crash {
        run.log.clear();
        crash.registers.clear();
        crash.allocated_at.clear();
        for stack in [&mut crash.frames, &mut crash.freed_at] {
            let is_ours =
                |frame: &common::Frame| frame.file.as_ref().is_some_and(|file| file.contains("harness/exec/"));
            stack.truncate(stack.iter().position(is_ours).map_or(stack.len(), |place| place + 1));
            for frame in stack {
                frame.module = last_part(&frame.module.to_string_lossy()).into();
                if let Some(file) = &mut frame.file {
                    let start =
                        ["harness/exec/", "tensorflow/", "include/c++/"].iter().find_map(|folder| file.find(folder));
                    *file = start.map_or_else(|| last_part(file), |start| file[start..].to_owned());
                }
            }
        }
    }
    run
}

impl Execute for Recorder {
    fn run_within(&mut self, case: &Case, limit: Duration) -> common::Result<Run> {
        let run = self.runner.run_within(case, limit)?;
        self.runs.entry(case.about.clone()).or_insert_with(|| tidy(run.clone()));
        Ok(run)
    }
}

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [profile, report, recording] = &arguments[..] else { anyhow::bail!("usage: record PROFILE REPORT RECORDING") };
    let mut first = None;
    triage::scan(std::fs::File::open(report)?, |report| _ = first.get_or_insert(report))?;
    let report = first.context("the file holds no report")?;

    let kit = Kit { folders: vec![".kit".into()], how_to_set_up: "Run: scripts/setup.sh".into(), download: None };
    let settings = Settings { progress: Progress::new(|line| eprintln!("{line}")), ..Settings::new(kit) };
    let runner =
        Runner::new(profile.parse()?, &settings, Job::through(Binding::C)).map_err(|failure| anyhow!("{failure}"))?;
    let mut recorder = Recorder { runner, runs: BTreeMap::new() };
    let inquiry = Inquiry {
        library: reproduce::Library::ForLinux,
        report: &report,
        users: None,
        binding: Binding::C,
        xnnpack: false,
        known_cases: Vec::new,
        progress: &settings.progress,
    };
    investigate(&mut recorder, &inquiry, &mut Findings::default()).map_err(|failure| anyhow!("{failure}"))?;

    let mut lines = String::new();
    for entry in &recorder.runs {
        lines += &(serde_json::to_string(&entry)? + "\n");
    }
    Ok(std::fs::write(recording, lines)?)
}
