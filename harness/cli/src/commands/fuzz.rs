//! `tflite-repro fuzz`

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use scenario::{FileRef, Model, known_faults};
use serde_json::json;
use tempfile::TempDir;

use crate::campaign::state::Folder;
use crate::campaign::{Campaign, Settings, pages};
use crate::failure::{Failure, Result};
use crate::files;
use crate::models::{self, Opened};
use crate::options::Options;
use crate::outcome::Outcome;
use crate::output::{Answer, program, progress, quoted};
use crate::profile::Profile;
use crate::runner::Runner;

/// Fuzz on every core, go on past crashes, and minimise and blame each finding
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro fuzz --time 600 --out campaign\n  \
                        tflite-repro fuzz --model app/src/main/assets --time 600 --out campaign")]
pub(crate) struct Args {
    /// Fuzz your own models, and not the synthesised ones: a file, a folder, an APK or an AAR; may be given several times
    #[arg(long, value_name = "MODEL")]
    model: Vec<PathBuf>,
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time: u32,
    /// A new or empty folder, or that of a campaign to resume
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// host-asan, host-noarena or arm64-asan
    #[arg(long, value_enum, default_value = "host-asan", hide_possible_values = true)]
    profile: Profile,
    /// Workers [default: one for each core of the machine that they run on]
    #[arg(long, short, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Known faults to run into, where they are otherwise skipped: their ids, or all
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    allow_known: Vec<String>,
    /// Leave out the operator models, as `cargo fuzz run interp_copy` does
    #[arg(long)]
    no_operators: bool,
    /// Vary the operator models' options, types and operands too. Most variants that fail are invalid, and are not reported
    #[arg(long, conflicts_with_all = ["no_operators", "model"])]
    variants: bool,
    /// Start from these inputs too: cases, artifacts, or folders of them, such as another campaign's corpus
    #[arg(long, value_name = "DIR")]
    corpus: Vec<PathBuf>,
    /// Stop at the next finding
    #[arg(long)]
    stop_at_first: bool,
    /// The first worker's seed
    #[arg(long)]
    seed: Option<u32>,
    #[command(flatten)]
    options: Options,
}

/// Why a model cannot be fuzzed, if it cannot.
fn objection(opened: &Opened, file: &FileRef, runner: &mut Runner) -> Result<Option<String>> {
    if let Some(problem) = opened.model.problems.iter().find(|it| !["compressed", "misaligned"].contains(&it.id)) {
        return Ok(Some(problem.message.clone()));
    }
    let run = runner.run(&crate::runner::plain_use(&Model::File(file.clone())))?;
    let said = run.log.lines().find(|line| line.starts_with("ERROR")).unwrap_or_default();
    let advice = if run.outcome == Outcome::Timeout { "A larger --timeout may help." } else { said };
    Ok((run.outcome != Outcome::Clean)
        .then(|| format!("At its own shapes, on zeros, the outcome is: {}. {advice}", run.outcome)))
}

/// A folder of links to the models that can run.
fn gather(given: &[PathBuf], folder: &Folder, runner: &mut Runner, left_out: &mut Vec<String>) -> Result<TempDir> {
    let is_model = |path: &Path| Ok(triage::model::is_model_name(&path.to_string_lossy()));
    let links = TempDir::with_prefix("tflite-repro-").context("cannot make a folder").map_err(Failure::Environment)?;
    let mut count = 0;
    for path in files::find(given, ".tflite file", is_model).map_err(Failure::Input)? {
        for opened in models::open(&path).map_err(Failure::Input)? {
            let locate = || {
                let (sha256, mut path) = (files::sha256(&opened.path)?, opened.path.canonicalize()?);
                // A finding's case needs a model that is still there afterwards.
                if opened.archive.is_some() {
                    path = folder.join(&format!("model-{sha256:.8}.tflite"));
                    std::fs::copy(&opened.path, &path)?;
                }
                anyhow::ensure!(path.to_str().is_some(), "the full path of {} is not UTF-8", opened.name);
                Ok(FileRef { path, sha256 })
            };
            let file = locate().map_err(Failure::Input)?;
            if let Some(why) = objection(&opened, &file, runner)? {
                left_out.push(format!("{} cannot be fuzzed. {why}", opened.name));
                continue;
            }
            count += 1;
            let link = std::os::unix::fs::symlink(&file.path, links.path().join(format!("{count}.tflite")));
            link.context("cannot link a model").map_err(Failure::Environment)?;
        }
    }
    if count == 0 {
        return Err(Failure::Input(anyhow!("{}", left_out.join("\n"))));
    }
    left_out.iter().for_each(|line| progress(line));
    Ok(links)
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    if let Some(id) = args.allow_known.iter().find(|id| *id != "all" && known_faults().iter().all(|it| it.id != **id)) {
        return Err(Failure::Input(anyhow!("no known fault is called {id:?}; fuzz/known-faults.ron lists them")));
    }
    let mut runner = Runner::new(args.profile, &args.options)?;
    runner.fuzzer()?;
    let inputs = files::find_cases(&args.corpus).map_err(Failure::Input)?;
    let (folder, mut state) = Folder::open(&args.out, &runner.profile.to_string()).map_err(Failure::Input)?;
    let mut reader = files::Reader::default();
    for path in inputs {
        match reader.read(&path) {
            Ok(case) => folder.add_input(case).context("cannot write the corpus").map_err(Failure::Environment)?,
            // A corpus outlives the models that it was made on.
            Err(error) => progress(&format!("leaving out an input: {error:#}")),
        }
    }
    let mut left_out = Vec::new();
    let links =
        (!args.model.is_empty()).then(|| gather(&args.model, &folder, &mut runner, &mut left_out)).transpose()?;
    let cores = runner.device().map(|device| device.hardware.cores);
    let cores = cores.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let settings = Settings {
        time: Duration::from_secs(args.time.into()),
        jobs: args.jobs.map_or(cores, usize::from),
        seed: args.seed,
        allow_known: args.allow_known.join(","),
        models: links.as_ref().map(|links| links.path().into()),
        operators: match (args.no_operators, args.variants) {
            (true, _) => "0",
            (_, true) => "variants",
            _ => "1",
        },
        stop_at_first: args.stop_at_first,
    };
    let result =
        Campaign { folder: &folder, state: &mut state, runner: &mut runner, settings: &settings, remote: None }.run();
    let error = result.as_ref().err().filter(|it| !matches!(it, Failure::Interrupted)).map(Failure::to_string);
    let operators = pages::write(&folder, &state, error).map_err(Failure::Environment)?;

    let (total, new) = (state.total, state.findings.iter().filter(|it| !it.known).count());
    let mut text = format!(
        "{new} new and {} known findings, from {} inputs in {} s on {}; {} edges.\n",
        state.findings.len() - new,
        total.executions,
        total.seconds,
        state.profile,
        total.edges
    );
    for it in &state.findings {
        let (kind, blame) = (if it.known { "known" } else { "NEW" }, it.blame.map_or("-".into(), |it| it.to_string()));
        let place = it.place.as_ref().unwrap_or(&it.signature).trim_start_matches("tensorflow/lite/");
        let _ = writeln!(text, "  {kind:<5} {blame:<7} {} of {}  {}  {place}", it.hits, it.runs, it.id);
    }
    if !state.unreproduced.is_empty() {
        let (count, place) = (state.unreproduced.len(), args.out.join("unreproduced"));
        let _ = writeln!(
            text,
            "{count} inputs stopped a worker, and ran clean on their own. They are in {}",
            place.display()
        );
    }
    let _ = writeln!(text, "The report is {}", args.out.join("report.html").display());
    if let Some(first) = state.findings.iter().find(|it| !it.known) {
        let (case, flags) = (quoted(&args.out.join(&first.case)), args.options.flags(runner.profile));
        let _ = writeln!(text, "Next: {} export {case} {flags} --out bundle", program());
    }
    state.findings.iter_mut().for_each(|it| it.case = args.out.join(&it.case).display().to_string());
    let mut json = json!(state);
    (json["operators"], json["left_out"]) = (json!(operators), json!(left_out));
    let answer = Answer { text, json, status: (new > 0).into() };
    answer.unless(result.err())
}
