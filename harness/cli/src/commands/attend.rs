//! `tflite-repro attend`, which the fuzz target starts in its own place. See docs/fuzzing.md.

use std::ffi::OsString;
use std::path::PathBuf;

use campaign::Attended;
use runner::Result;
use serde_json::json;

use crate::options::Options;
use crate::output::{Answer, program, progress, quoted};

/// Run a fuzz target until it finds something new
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// Stop for this known fault too, or with `all` for any
    #[arg(long, value_name = "ID")]
    stop_for: Vec<String>,
    /// The fuzz target
    fuzzer: PathBuf,
    /// Its arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let mut runner = campaign::host_runner(&args.options.settings()?)?;
    let status = match campaign::attend(&mut runner, &args.fuzzer, &args.arguments, &args.stop_for)? {
        Attended::Finished(state) => {
            let (known, invalid) = (state.findings.len(), state.invalid_variants.len());
            progress(&format!(
                "interp_copy: nothing new. It went past {known} known faults and {invalid} invalid variants"
            ));
            0
        }
        Attended::Found(finding, folder) => {
            let (kind, reach) = (if finding.known { "Known" } else { "NEW" }, finding.reach);
            let id = finding.known_as.as_ref().unwrap_or(&finding.id);
            progress(&format!("\n{kind} finding: {id}, with the reach {reach}\n{}", finding.details));
            progress(&format!("Its minimised case is {}", folder.join(&finding.case).display()));
            if !finding.known {
                let (program, folder) = (program(), quoted(&folder));
                progress(&format!("Next, to list it as known: {program} promote {folder} && scripts/setup.sh fuzz"));
            }
            1
        }
        Attended::Stopped => 1,
    };
    Ok(Answer { text: String::new(), json: json!({}), status })
}
