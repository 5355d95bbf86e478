//! `tflite-repro run`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::ValueEnum;
use scenario::{Binding, Case, Expect};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::options::Options;
use crate::outcome::Run;
use crate::output::{Answer, program, progress, quoted};
use crate::profile::Profile;
use crate::runner::Runner;
use crate::{files, show};

const RACE_RUNS: u32 = 10;

/// Replay cases, fuzzer artifacts or folders of them against their expectations
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tflite-repro run corpora/regressions --profile host-asan --profile arm64-guard\n  \
                        tflite-repro run case.ron --device adb://0A1B2C3D"
)]
pub(crate) struct Args {
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    /// Where to run; may be given several times
    #[arg(long, value_enum, value_delimiter = ',', default_value = "host-asan")]
    profile: Vec<Profile>,
    /// Times to run each case [default: 1, or 10 for a case with a race]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Show the details of results that were expected, too, when there are several
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    options: Options,
}

/// Several runs of one case, and the one that speaks for them.
struct Replay {
    run: Run,
    as_expected: bool,
    /// The runs that ended as that one did.
    hits: u32,
    runs: u32,
}

/// An expected fault has to show once. Any other expectation has to hold every time.
fn replay(runner: &mut Runner, case: &Case, runs: u32) -> Result<Replay> {
    let rank = |run: &Run| (run.meets(&case.expect) == case.expect.is_fault(), run.outcome.is_fault());
    let mut chosen = runner.run(case)?;
    let mut endings = vec![(chosen.outcome, chosen.signature.clone())];
    for _ in 1..runs {
        let run = runner.run(case)?;
        endings.push((run.outcome, run.signature.clone()));
        if rank(&run) > rank(&chosen) {
            chosen = run;
        }
    }
    let hits =
        endings.iter().filter(|(outcome, signature)| (*outcome, signature) == (chosen.outcome, &chosen.signature));
    Ok(Replay { as_expected: chosen.meets(&case.expect), hits: hits.count() as u32, runs, run: chosen })
}

fn read(reader: &mut files::Reader, path: &Path) -> Result<Case> {
    let case = reader.read(path).map_err(Failure::Input)?;
    let is_known = |name: &str| Profile::from_str(name, false).is_ok() || ["x86_64", "aarch64"].contains(&name);
    match case.only_on.iter().find(|name| !is_known(name)) {
        Some(name) => Err(Failure::Input(anyhow!(
            "{}: only_on names {name:?}, which is not a profile, x86_64 or aarch64",
            path.display()
        ))),
        None => Ok(case),
    }
}

/// Each profile with each library that it can load. A library that none can load is an error.
fn runners(args: &Args) -> Result<Vec<(Runner, Option<&Path>, Options)>> {
    let (mut runners, is_on_device) = (Vec::new(), args.options.device()?.is_some());
    let profiles = args.profile.iter().map(|&profile| args.options.place(profile)).collect::<Result<Vec<_>>>()?;
    for (library, options) in args.options.each_runtime() {
        let fits = |profile: &&Profile| library.is_none_or(|path| profile.check_library(path, is_on_device).is_ok());
        let fitting: Vec<&Profile> = profiles.iter().filter(fits).collect();
        for &profile in if fitting.is_empty() { vec![&profiles[0]] } else { fitting } {
            runners.push((Runner::new(profile, &options)?, library, options.clone()));
        }
    }
    Ok(runners)
}

/// A row for each case, and a column for each profile and library.
fn table(paths: &[PathBuf], columns: &[([String; 2], Vec<String>)]) -> String {
    let names = paths.iter().map(|path| path.file_name().unwrap_or_default().display().to_string()).collect();
    let first = (Default::default(), names);
    let mut rows = vec![String::new(); paths.len() + 2];
    for (heading, cells) in [&first].into_iter().chain(columns) {
        let width = heading.iter().chain(cells).map(|cell| cell.chars().count()).max().unwrap_or(0) + 2;
        rows.iter_mut().zip(heading.iter().chain(cells)).for_each(|(row, cell)| *row += &format!("{cell:width$}"));
    }
    rows.iter().filter(|row| !row.trim().is_empty()).fold("\n".into(), |text, row| text + row.trim_end() + "\n")
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let paths = files::find_cases(&args.cases).map_err(Failure::Input)?;
    let mut reader = files::Reader::default();
    let cases = paths.iter().map(|path| read(&mut reader, path)).collect::<Result<Vec<_>>>()?;
    let runners = runners(&args)?;

    let total = cases.len() * runners.len();
    let (mut text, mut results, mut broken, mut next) = (String::new(), Vec::new(), 0, None);
    let mut columns = Vec::new();
    for (mut runner, library, options) in runners {
        let (profile, mut cells) = (runner.profile.to_string(), Vec::new());
        for (path, case) in paths.iter().zip(&cases) {
            let name = path.display().to_string();
            if total > 1 {
                progress(&format!("[{}/{total}] {name} on {profile}", results.len() + 1));
            }
            let needs_jvm = case.binding == Binding::Java && runner.device().is_some();
            if needs_jvm || !case.applies_to(&profile, runner.profile.arch()) {
                let only = if case.only_on.is_empty() { "the host profiles".into() } else { case.only_on.join(", ") };
                let _ = writeln!(text, "{name} on {profile}: not_applicable, only for {only}");
                results.push(
                    json!({ "case": name, "profile": profile, "outcome": "not_applicable", "as_expected": true }),
                );
                cells.push("-".into());
                continue;
            }
            let runs = args.runs.unwrap_or(if case.has_race() { RACE_RUNS } else { 1 });
            let replay = match replay(&mut runner, case, runs) {
                Ok(replay) => replay,
                Err(failure) => {
                    return Answer { text, json: json!({ "results": results }), status: 0 }.unless(Some(failure));
                }
            };
            let _ = writeln!(text, "{name} on {profile}: {}", headline(case, &replay));
            if total == 1 || args.verbose || !replay.as_expected {
                text += &show::details(case, &replay.run);
            }
            let seen = replay.run.crash.as_ref().map_or(replay.run.outcome.to_string(), |crash| crash.class.clone());
            cells.push(format!("{seen}{}", if replay.as_expected { "" } else { " (!)" }));
            broken += usize::from(!replay.as_expected);
            if !replay.as_expected && replay.run.outcome.is_fault() {
                let flags = options.flags(runner.profile);
                next.get_or_insert(format!("{} minimize {} {flags} --out minimal.ron", program(), quoted(path)));
            }
            let mut result = json!(replay.run);
            result["case"] = name.into();
            result["profile"] = profile.clone().into();
            result["as_expected"] = replay.as_expected.into();
            (result["hits"], result["runs"]) = (replay.hits.into(), replay.runs.into());
            results.push(result);
        }
        columns.push(([profile, library.map(|path| path.display().to_string()).unwrap_or_default()], cells));
    }
    if columns.len() > 1 {
        text += &table(&paths, &columns);
    }
    if total > 1 {
        let _ = writeln!(text, "\n{} of {total} as expected", total - broken);
    }
    text.extend(next.map(|command| format!("\nNext: {command}\n")));
    Ok(Answer { text, json: json!({ "results": results }), status: (broken > 0).into() })
}

fn headline(case: &Case, replay: &Replay) -> String {
    let count = if replay.runs > 1 { format!(" in {} of {} runs", replay.hits, replay.runs) } else { String::new() };
    let verdict = match (replay.as_expected, &case.expect) {
        (true, _) => "as expected".into(),
        (false, Expect::NoFault) => "A NEW FINDING".into(),
        (false, expected) => format!("BUT EXPECTED {expected}"),
    };
    format!("{}{count}, {verdict}; {}", replay.run.outcome, show::runtime(&replay.run))
}
