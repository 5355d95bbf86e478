//! `tflite-repro export`

use std::path::PathBuf;

use anyhow::anyhow;
use scenario::{Binding, Case, Step};
use serde_json::json;

use crate::bundle::{self, Contents};
use crate::draft::Draft;
use crate::failure::{Failure, Result};
use crate::files::Reader;
use crate::options::Options;
use crate::output::{Answer, program, progress, quoted};
use crate::profile::Profile;
use crate::reduce::{self, FLAKY_RUNS, Reducer, STEADY_RUNS};
use crate::runner::Runner;

/// Write a failing case as a standalone program, with all that a bug report needs, and verify it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tflite-repro export corpora/regressions/buffer-released.ron --profile arm64-guard --out bundle"
)]
pub(crate) struct Args {
    /// A case or a fuzzer artifact. NAME.fixed.ron beside it is taken as its corrected twin
    case: PathBuf,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Where to run
    #[arg(long, value_enum, default_value = "host-asan")]
    profile: Profile,
    /// Put your own model and data files in the bundle
    #[arg(long)]
    include_model: bool,
    #[command(flatten)]
    options: Options,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let mut reader = Reader::default();
    let original = reader.read(&args.case).map_err(Failure::Input)?;
    if original.binding == Binding::Tflitec && original.steps.iter().any(|it| matches!(it, Step::TruncateModel { .. }))
    {
        return Err(Failure::Input(anyhow!(
            "safe Rust cannot map a file that is then truncated; set the binding to c"
        )));
    }
    let beside = args.case.with_extension("fixed.ron");
    let given = beside.is_file().then(|| reader.read(&beside)).transpose().map_err(Failure::Input)?;
    let given =
        given.filter(|twin| (twin.binding, &twin.model) == (original.binding, &original.model)).map(|mut twin| {
            twin.about = "The twin is the one that was written beside the case.".into();
            twin
        });
    bundle::check_profile(args.profile)?;
    let draft = Draft::open(&args.out).map_err(Failure::Input)?;
    let mut runner = Runner::new(args.profile, &args.options)?;

    let mut reducer = Reducer { runner: &mut runner, counts: &|_| true };
    let mut found: Option<(Case, _)> = None;
    if let Some(first) = reducer.sample(&original, 1, None)? {
        let case = reduce::as_executed(&original, &first.run);
        found = reducer.sample(&case, STEADY_RUNS, Some(&first.identity))?.map(|sample| (case, sample));
    }
    let Some((mut case, sample)) = found else {
        let (name, flags) = (quoted(&args.case), args.options.flags(args.profile));
        let text = format!(
            "The case did not fail in {FLAKY_RUNS} runs on {}, so nothing was written.\nNext: {} run {name} {flags}\n",
            runner.profile,
            program()
        );
        return Ok(Answer { text, json: json!({ "outcome": "not_reproduced", "bundle": null }), status: 1 });
    };
    case.expect = sample.run.as_expectation();
    let twin = reduce::twin(&mut runner, &case, &sample.run, given)?;
    progress("building and running the standalone program");
    let contents = Contents {
        repro: (&case, &sample.run),
        odds: sample.odds,
        twin: twin.as_ref().map(|(case, run)| (case, run)),
        resemblance: None,
        with_files: args.include_model,
    };
    let written = bundle::write(draft.path(), &runner, &contents)?;
    draft.publish().map_err(Failure::Environment)?;

    let (issue, zip) = (args.out.join("ISSUE.md"), args.out.join(bundle::ZIP));
    let twin = if written.twin_verified { "its corrected twin passes" } else { "it has no corrected twin that passes" };
    let newest = written.newest.as_ref().map(|it| format!("{}\n", it.text)).unwrap_or_default();
    let text = format!(
        "{}: {}; {twin}.\n{newest}Next: read {}, paste it into a bug report, and attach {}\n",
        args.out.display(),
        written.status(),
        quoted(&issue),
        quoted(&zip)
    );
    let mut json = json!(written);
    json["outcome"] = "reproduced".into();
    (json["bundle"], json["zip"]) = (args.out.display().to_string().into(), zip.display().to_string().into());
    (json["hits"], json["runs"]) = (sample.odds.hits.into(), sample.odds.runs.into());
    let status = if written.could_not_run { 3 } else { (!written.verified).into() };
    Ok(Answer { text, json, status })
}
