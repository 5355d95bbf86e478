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
    /// The fuzz target
    fuzzer: PathBuf,
    /// Its arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let mut runner = campaign::host_runner(&args.options.settings()?)?;
    let status = match campaign::attend(&mut runner, &args.fuzzer, &args.arguments)? {
        Attended::Finished(state) => {
            let (known, invalid) = (state.findings.len(), state.invalid_variants.len());
            progress(&format!(
                "interp_copy: nothing new. It went past {known} known faults and {invalid} invalid variants"
            ));
            0
        }
        Attended::Found(state, folder) => {
            for finding in state.findings.iter().filter(|finding| !finding.known) {
                progress(&format!(
                    "\nNEW finding: {}, with the reach {}\n{}",
                    finding.id, finding.reach, finding.details
                ));
                progress(&format!("Its minimised case is {}", folder.join(&finding.case).display()));
            }
            progress(&format!(
                "Next, to list it as known: {} promote {} && scripts/setup.sh fuzz",
                program(),
                quoted(&folder)
            ));
            1
        }
        Attended::Stopped => 1,
    };
    Ok(Answer { text: String::new(), json: json!({}), status })
}
