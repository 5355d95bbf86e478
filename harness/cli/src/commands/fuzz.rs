//! `tflite-repro fuzz`

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use campaign::{OperatorModels, Summary};
use runner::{Profile, Result};
use serde_json::json;

use crate::options::{Options, flags, profile_name};
use crate::output::{Answer, program, quoted};

/// Fuzz on every core, go on past crashes, and minimise and blame each finding
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro fuzz --time 600 --out campaign\n  \
                        tflite-repro fuzz --model app/src/main/assets --time 600 --out campaign")]
pub(crate) struct Args {
    /// Fuzz your own models, and not the synthesised ones: a file, a folder, an APK or an AAR; may be given several times
    #[arg(long, value_name = "MODEL")]
    model: Vec<PathBuf>,
    /// How long to fuzz for
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time: u32,
    /// A new or empty folder, or that of a campaign to resume
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// host-asan, host-noarena or arm64-asan, each with 2.14 unless --runtime is given [default: host-asan with the runtime current]
    #[arg(long, value_parser = profile_name(), hide_possible_values = true)]
    profile: Option<Profile>,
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

pub(crate) fn run(args: Args) -> Result<Answer> {
    let mut runner = campaign::runner_for(&args.out, args.profile, &args.options.settings()?)?;
    let settings = campaign::Settings {
        out: args.out.clone(),
        time: Duration::from_secs(args.time.into()),
        jobs: args.jobs.map(usize::from),
        seed: args.seed,
        allow_known: args.allow_known,
        models: args.model,
        operators: match (args.no_operators, args.variants) {
            (true, _) => OperatorModels::LeftOut,
            (false, true) => OperatorModels::Varied,
            (false, false) => OperatorModels::AsListed,
        },
        corpus: args.corpus,
        stop_at_first: args.stop_at_first,
    };
    let Summary { mut state, operators, left_out, failure } = campaign::fuzz(&mut runner, &settings)?;

    let (total, new) = (state.total, state.findings.iter().filter(|it| !it.known).count());
    let mut text = format!(
        "{new} new and {} known findings, from {} inputs in {} s on {}{}; {} edges.\n",
        state.findings.len() - new,
        total.executions,
        total.seconds,
        state.profile,
        state.runtime.as_ref().map(|name| format!(" with the runtime {name}")).unwrap_or_default(),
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
        let (case, flags) = (quoted(&args.out.join(&first.case)), flags(runner.profile(), runner.settings()));
        let _ = writeln!(text, "Next: {} export {case} {flags} --out bundle", program());
    }
    state.findings.iter_mut().for_each(|it| it.case = args.out.join(&it.case).display().to_string());
    let mut json = json!(state);
    (json["operators"], json["left_out"]) = (json!(operators), json!(left_out));
    let answer = Answer { text, json, status: (new > 0).into() };
    answer.unless(failure)
}
