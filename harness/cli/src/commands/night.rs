//! `tflite-repro night`

use std::path::PathBuf;

use campaign::{Night, NightVerdict};
use runner::{Classify, Result};
use serde_json::json;

use crate::output::Answer;

/// Judge the results that scripts/nightly.sh has gathered
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro night verdict out/nightly/results --shards 2")]
pub(crate) struct Args {
    #[command(subcommand)]
    question: Question,
}

#[derive(clap::Subcommand)]
enum Question {
    /// Write summary.md, junit.xml and checks.json into the folder, and exit 1 on a fault or 3 if a step did not run
    Verdict {
        /// The night's folder of results
        results: PathBuf,
        /// How many shards should have left a result
        #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
        shards: u16,
    },
    /// List the findings of one shard that are no known fault
    NewFindings {
        /// The night's folder of results
        results: PathBuf,
        /// The shard's number, from 1
        #[arg(long)]
        shard: u16,
    },
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    match args.question {
        Question::Verdict { results, shards } => {
            let night = Night::read(&results, shards);
            night.write(&results).or_environment()?;
            let status = match night.verdict() {
                NightVerdict::Green => 0,
                NightVerdict::Fault => 1,
                NightVerdict::Incomplete => 3,
            };
            Ok(Answer { text: night.summary(), json: json!({ "verdict": night.verdict() }), status })
        }
        Question::NewFindings { results, shard } => {
            let ids = campaign::new_findings(&results, shard).or_bad_input()?;
            let text = ids.iter().map(|id| format!("{id}\n")).collect();
            Ok(Answer { text, json: json!({ "findings": ids }), status: 0 })
        }
    }
}
