//! `tflite-repro run`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use runner::replay::{Replay, replay};
use runner::{Arch, Classify, Failure, Profile, Result, Runner, RuntimeChoice, RuntimeId, Settings, describe, files};
use scenario::{Case, Expect};
use serde_json::json;

use crate::options::{Options, XnnpackFlag, flags, profile_name};
use crate::output::{Answer, program, progress, quoted};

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
    #[arg(long, value_parser = profile_name(), value_delimiter = ',', default_value = "host-asan")]
    profile: Vec<Profile>,
    /// Times to run each case [default: 1, or 10 for a case with a race]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Show the details of results that were expected, too, when there are several
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    xnnpack: XnnpackFlag,
    #[command(flatten)]
    options: Options,
}

fn read(reader: &mut files::Reader, path: &Path) -> Result<Case> {
    let case = reader.read(path).or_bad_input()?;
    for name in case.runtime.iter().chain(case.expect_on.keys()) {
        name.parse::<RuntimeId>().with_context(|| format!("cannot run {}", path.display())).or_bad_input()?;
    }
    let is_known = |name: &str| name.parse::<Profile>().is_ok() || name.parse::<Arch>().is_ok();
    match case.only_on.iter().find(|name| !is_known(name)) {
        Some(name) => Err(Failure::Input(anyhow!(
            "{}: only_on names {name:?}, which is not a profile, x86_64 or aarch64",
            path.display()
        ))),
        None => Ok(case),
    }
}

/// One profile with one `--runtime`, or with none. Each case may then bring a runtime of its own.
struct Column {
    profile: Profile,
    settings: Settings,
    runners: Vec<Runner>,
    /// For each case, the index of its runner.
    runner_of_case: Vec<usize>,
}

impl Column {
    fn new(profile: Profile, settings: &Settings, cases: &[Case]) -> Result<Column> {
        let (mut runners, mut runner_of_case) = (Vec::<Runner>::new(), Vec::new());
        for case in cases {
            // A case that is not meant for the profile does not make its runtime needed there.
            let mut wanted =
                if profile.applies_to(case) { settings.for_case(case, profile)? } else { settings.clone() };
            // Among others, a case that says what to expect of the profile's own runtime can do without its own.
            let is_missing = !wanted.target_of(profile).is_set_up(&wanted.kit);
            if is_missing && cases.len() > 1 && case.expect_on.contains_key(&profile.runtime().to_string()) {
                wanted = settings.clone();
            }
            let found = runners.iter().position(|runner| runner.settings().runtime == wanted.runtime);
            runner_of_case.push(found.unwrap_or(runners.len()));
            if found.is_none() {
                runners.push(Runner::new(profile, &wanted)?);
            }
        }
        Ok(Column { profile, settings: settings.clone(), runners, runner_of_case })
    }

    fn heading(&self) -> [String; 2] {
        let runtime = match &self.settings.runtime {
            RuntimeChoice::Unstated | RuntimeChoice::Own => String::new(),
            RuntimeChoice::Named(name) => name.to_string(),
            RuntimeChoice::Library(path) => path.display().to_string(),
        };
        [self.profile.to_string(), runtime]
    }
}

/// Each profile with each runtime that it can load. A runtime that none can load is an error.
fn plan(args: &Args, cases: &[Case]) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for settings in args.options.settings_for_each_runtime()? {
        let settings = args.xnnpack.apply(settings);
        let profiles = args.profile.iter().map(|&profile| settings.profile_for(profile)).collect::<Result<Vec<_>>>()?;
        let mut fitting: Vec<Profile> =
            profiles.iter().copied().filter(|&profile| settings.can_load(profile)).collect();
        if fitting.is_empty() {
            // Its runner says why not.
            fitting.push(profiles[0]);
        }
        for profile in fitting {
            columns.push(Column::new(profile, &settings, cases)?);
        }
    }
    Ok(columns)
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
    let paths = files::find_cases(&args.cases).or_bad_input()?;
    let mut reader = files::Reader::default();
    let cases = paths.iter().map(|path| read(&mut reader, path)).collect::<Result<Vec<_>>>()?;
    let plan = plan(&args, &cases)?;

    let total = cases.len() * plan.len();
    let (mut text, mut results, mut broken, mut next) = (String::new(), Vec::new(), 0, None);
    let (mut columns, mut not_applicable) = (Vec::new(), 0);
    for mut column in plan {
        let mut cells = Vec::new();
        for ((path, case), &index) in paths.iter().zip(&cases).zip(&column.runner_of_case) {
            let runner = &mut column.runners[index];
            let (profile, case) = (runner.profile(), &runner.adopt(case));
            let name = path.display().to_string();
            if total > 1 {
                progress(&format!("[{}/{total}] {name} on {profile}", results.len() + 1));
            }
            if !runner.applies_to(case) {
                let only =
                    if case.only_on.is_empty() { where_binding_runs(case).into() } else { case.only_on.join(", ") };
                let _ = writeln!(text, "{name} on {profile}: not_applicable, only for {only}");
                results.push(
                    json!({ "case": name, "profile": profile, "outcome": "not_applicable", "as_expected": true }),
                );
                cells.push("-".into());
                not_applicable += 1;
                continue;
            }
            let replay = match replay(runner, case, args.runs) {
                Ok(replay) => replay,
                Err(failure) => {
                    return Answer { text, json: json!({ "results": results }), status: 0 }.unless(Some(failure));
                }
            };
            let _ = writeln!(text, "{name} on {profile}: {}", headline(case, &replay));
            if total == 1 || args.verbose || !replay.as_expected {
                text += &describe::details(case, &replay.run);
            }
            let seen = replay.run.ending();
            cells.push(format!("{seen}{}", if replay.as_expected { "" } else { " (!)" }));
            broken += usize::from(!replay.as_expected);
            if !replay.as_expected && replay.run.outcome.is_fault() {
                let flags = flags(profile, runner.settings());
                next.get_or_insert(format!("{} minimize {} {flags} --out minimal.ron", program(), quoted(path)));
            }
            let mut result = json!(replay.run);
            result["case"] = name.into();
            result["profile"] = profile.name().into();
            result["runtime"]["name"] = json!(case.runtime);
            result["place"] = json!(replay.run.place());
            result["as_expected"] = replay.as_expected.into();
            (result["hits"], result["runs"]) = (replay.hits.into(), replay.runs.into());
            results.push(result);
        }
        columns.push((column.heading(), cells));
    }
    if columns.len() > 1 {
        text += &table(&paths, &columns);
    }
    if total > 1 {
        let _ = writeln!(text, "\n{}", tally(total - not_applicable, broken, not_applicable));
    }
    if let Some(command) = next {
        let _ = writeln!(text, "\nNext: {command}");
    }
    Ok(Answer { text, json: json!({ "results": results }), status: (broken > 0).into() })
}

fn tally(ran: usize, broken: usize, not_applicable: usize) -> String {
    match (ran, not_applicable) {
        (0, _) => format!("Nothing ran: all {not_applicable} are not applicable"),
        (_, 0) => format!("{} of {ran} as expected", ran - broken),
        _ => format!("{} of {ran} as expected, and {not_applicable} not applicable", ran - broken),
    }
}

fn where_binding_runs(case: &Case) -> &'static str {
    if case.binding.abilities().interface.is_in_wheel() {
        "Google's wheels that have its binding, with no device"
    } else {
        "the host profiles"
    }
}

fn headline(case: &Case, replay: &Replay) -> String {
    let count = if replay.runs > 1 { format!(" in {} of {} runs", replay.hits, replay.runs) } else { String::new() };
    let verdict = match (replay.as_expected, &case.expect) {
        (true, _) => "as expected".into(),
        (false, Expect::NoFault) => "A NEW FINDING".into(),
        (false, expected) => format!("BUT EXPECTED {expected}"),
    };
    format!("{}{count}, {verdict}; {}", replay.run.outcome, describe::runtime(&replay.run))
}
