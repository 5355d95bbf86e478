//! `tflite-repro promote`

use std::fmt::Write;
use std::path::PathBuf;

use campaign::Promotion;
use runner::Result;
use serde_json::json;

use crate::options::Options;
use crate::output::Answer;

/// Make a campaign's findings regression cases and known faults
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro promote campaign gather-overflow")]
pub(crate) struct Args {
    /// The folder of a campaign
    campaign: PathBuf,
    /// The findings [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// The checkout, with its corpora/regressions and fuzz/known-faults.ron
    #[arg(long, value_name = "DIR", default_value = ".")]
    into: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let (mut text, mut results, mut failed) = (String::new(), Vec::new(), false);
    for (id, promotion) in campaign::promote(&args.campaign, &args.ids, &args.into, &args.options.settings()?)? {
        failed |= matches!(promotion, Promotion::DidNotFailAgain | Promotion::NoTwin);
        let (result, detail) = match promotion {
            Promotion::Known { id, conditions_added } => {
                ("known", format!("known as {id}, which gains {conditions_added} lists of conditions"))
            }
            Promotion::Kept(profiles) => {
                let names: Vec<&str> = profiles.iter().map(|profile| profile.name()).collect();
                ("promoted", format!("kept as a regression case on {}", names.join(", ")))
            }
            Promotion::Withheld(id) => (
                "withheld",
                format!(
                    "it may be a vulnerability, so no case is kept, and {id} names only its operator. Report it privately"
                ),
            ),
            Promotion::DidNotFailAgain => ("failed", "NOT promoted: it did not fail again".into()),
            Promotion::NoTwin => ("failed", "NOT promoted: no corrected twin was found that runs".into()),
        };
        let _ = writeln!(text, "{id}: {detail}");
        results.push(json!({ "id": id, "result": result, "detail": detail }));
    }
    text += "Next: check each case against the source, and run scripts/test.sh, which compiles the list in.\n";
    Ok(Answer { text, json: json!({ "results": results }), status: failed.into() })
}
