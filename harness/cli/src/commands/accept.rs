//! `tflite-repro accept`

use std::fmt::Write;
use std::path::PathBuf;

use campaign::Acceptance;
use runner::Result;
use serde_json::json;

use crate::output::{Answer, program, quoted};

/// Add a campaign's findings to your own baseline, so that only other faults fail a later one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro accept campaign --baseline tflite-baseline.ron")]
pub(crate) struct Args {
    /// The folder of a campaign
    campaign: PathBuf,
    /// The findings [default: all that are new]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The baseline, in your repository. It is made if it is missing
    #[arg(long, value_name = "FILE")]
    baseline: PathBuf,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let (mut text, mut results) = (String::new(), Vec::new());
    for (finding, acceptance) in campaign::accept(&args.campaign, &args.ids, &args.baseline)? {
        let (result, id, case, detail) = match acceptance {
            Acceptance::Added { id, case: Some(case) } => {
                let detail = format!("with its case in {}", case.display());
                ("added", id, Some(case), detail)
            }
            Acceptance::Added { id, case: None } => {
                ("added", id, None, "with no case, since its model is not a file of this repository".into())
            }
            Acceptance::Listed { id } => ("listed", id, None, "from before".into()),
        };
        let _ = writeln!(text, "{finding}: {result} as {id}, {detail}");
        let case = case.map(|case| case.display().to_string());
        results.push(json!({ "id": finding, "result": result, "listed_as": id, "case": case }));
    }
    if results.is_empty() {
        text += "The campaign has no new finding.\n";
    }
    let _ = writeln!(text, "Next: commit it, and add --baseline {} to `{} fuzz`", quoted(&args.baseline), program());
    Ok(Answer { text, json: json!({ "results": results }), status: 0 })
}
