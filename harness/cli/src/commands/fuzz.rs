//! `tflite-repro fuzz`

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use campaign::{OperatorModels, Summary};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use runner::{Classify, Profile, Result, files};
use scenario::Reach;
use serde_json::json;

use crate::options::{Options, flags, profile_name};
use crate::output::{Answer, program, progress, quoted};

/// Fuzz on every core, go on past crashes, and minimise and blame each finding
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro fuzz --time 600 --out campaign\n  \
                        tflite-repro fuzz --model app/src/main/assets --reach declared --time 600 --out campaign")]
pub(crate) struct Args {
    /// Fuzz your own models, and not the synthesised ones: a file, a folder, an APK or an AAR; may be given several times
    #[arg(long, value_name = "MODEL")]
    model: Vec<PathBuf>,
    /// Start from an app's own calls, shapes and model: a case that `watch` wrote; may be given several times
    #[arg(long, value_name = "CASE")]
    like: Vec<PathBuf>,
    /// Keep to what such a caller can do
    #[arg(long, value_parser = reach_name(), default_value = "any")]
    reach: Reach,
    /// Take the faults that this file lists as known, and skip them. `accept` adds a campaign's findings to it
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// How long to fuzz for
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time: u32,
    /// A new or empty folder, or that of a campaign to resume
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// host-asan, host-noarena, host-guard or arm64-asan, each with 2.14 unless --runtime is given, or arm64-guard with current [default: host-asan with the runtime current, or guard pages on a device where ASan cannot start]
    #[arg(long, value_parser = profile_name(), hide_possible_values = true)]
    profile: Option<Profile>,
    /// Workers [default: one for each core of the machine that they run on]
    #[arg(long, short, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Known faults to run into, where they are otherwise skipped: their ids, or all
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    allow_known: Vec<String>,
    /// Leave out the operator models and the composed ones, and keep to the graphs with known arithmetic
    #[arg(long)]
    no_operators: bool,
    /// Vary the operator models' options, types and operands, as is the default
    #[arg(long, conflicts_with_all = ["no_operators", "model"])]
    variants: bool,
    /// Keep to the operator models as they are listed, with no variants
    #[arg(long, conflicts_with = "variants")]
    no_variants: bool,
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

fn reach_name() -> impl TypedValueParser<Value = Reach> {
    let names = Reach::ALL.map(|reach| PossibleValue::new(<&str>::from(reach)).help(reach.caller()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Reach>())
}

/// The variables of `cargo fuzz run interp_copy` for which this command has a flag.
const VARIABLES: [(&str, &str); 5] = [
    ("TFLITE_REPRO_ALLOW_KNOWN", "--allow-known"),
    ("TFLITE_REPRO_MODELS", "--model"),
    ("TFLITE_REPRO_OPERATORS", "--no-operators or --no-variants"),
    ("TFLITE_REPRO_REACH", "--reach"),
    ("TFLITE_REPRO_RUNTIME", "--runtime"),
];

pub(crate) fn run(args: Args) -> Result<Answer> {
    for (variable, flag) in VARIABLES.iter().filter(|(variable, _)| std::env::var_os(variable).is_some()) {
        progress(&format!("warning: {variable} is for `cargo fuzz`, and has no effect here. Use {flag}"));
    }
    let mut for_runner = args.options.settings()?;
    for list in &args.baseline {
        let faults = files::read_faults(list).or_bad_input()?.faults;
        for_runner.baseline = for_runner.baseline.iter().cloned().chain(faults).collect();
    }
    let mut runner = campaign::runner_for(&args.out, args.profile, &for_runner)?;
    let settings = campaign::Settings {
        out: args.out.clone(),
        time: Duration::from_secs(args.time.into()),
        jobs: args.jobs.map(usize::from),
        seed: args.seed,
        allow_known: args.allow_known,
        models: args.model,
        operators: match (args.no_operators, args.no_variants) {
            (true, _) => OperatorModels::LeftOut,
            (false, true) => OperatorModels::AsListed,
            (false, false) => OperatorModels::Varied,
        },
        reach: args.reach,
        like: args.like,
        corpus: args.corpus,
        stop_at_first: args.stop_at_first,
    };
    let Summary { mut state, operators, left_out, failure } = campaign::fuzz(&mut runner, &settings)?;

    let mut text = crate::findings::summary(&state, &args.out);
    let first_new = state.findings.iter().filter(|it| !it.known).min_by_key(|it| it.reach);
    let status = first_new.is_some().into();
    if let Some(first) = first_new {
        let (case, flags) = (quoted(&args.out.join(&first.case)), flags(runner.profile(), runner.settings()));
        let _ = writeln!(text, "Next: {} export {case} {flags} --out bundle", program());
        let baseline = args.baseline.first().map_or("tflite-baseline.ron".into(), |list| quoted(list));
        let _ =
            writeln!(text, "Or, to live with them: {} accept {} --baseline {baseline}", program(), quoted(&args.out));
    }
    state.findings.iter_mut().for_each(|it| it.case = args.out.join(&it.case).display().to_string());
    let mut json = json!(state);
    (json["operators"], json["left_out"]) = (json!(operators), json!(left_out));
    json["causes"] = json!(campaign::causes(&state.findings));
    Answer { text, json, status }.unless(failure)
}
