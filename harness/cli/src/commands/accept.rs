//! `tflite-repro accept`

use std::fmt::Write;
use std::path::PathBuf;

use campaign::{Acceptance, Entry};
use common::Result;
use serde::Serialize;

use crate::output::{Answer, program, quoted};

/// Add a campaign's findings to your own baseline, so that only other faults fail a later one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro accept campaign --baseline tflite-baseline.ron")]
pub(crate) struct Args {
    /// The folder of a campaign
    campaign: PathBuf,
    /// The findings [default: all that are new, and the models that were left out]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The baseline, in your repository. It is made if it is missing
    #[arg(long, value_name = "FILE")]
    baseline: PathBuf,
}

#[derive(Serialize)]
struct Json {
    results: Vec<Entry>,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let (mut text, results) = (String::new(), campaign::accept(&args.campaign, &args.ids, &args.baseline)?);
    for Entry { id, result, listed_as, case } in &results {
        let detail = match (result, case) {
            (Acceptance::Added, Some(case)) => format!("with its case in {}", case.display()),
            (Acceptance::Added, None) => "with no case".into(),
            (Acceptance::Listed, _) => "from before".into(),
        };
        let _ = writeln!(text, "{id}: {result} as {listed_as}, {detail}");
    }
    if results.is_empty() {
        text += "The campaign has no new finding.\n";
    } else if results.iter().any(|entry| entry.result == Acceptance::Added && entry.case.is_none()) {
        text += "No case is copied that may be memory corruption, or whose model lies outside this repository.\n";
    }
    let _ = writeln!(text, "Next: commit it, and add --baseline {} to `{} fuzz`", quoted(&args.baseline), program());
    Ok(Answer::new(text, &Json { results }, 0))
}
