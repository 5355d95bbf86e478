//! `tflite-repro prune`

use std::path::PathBuf;

use common::Result;
use runner::Profile;

use crate::options::{Options, profile_name};
use crate::output::Answer;

/// Merge corpora into one that reaches the same edges with fewer inputs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro prune monday/corpus tuesday/corpus --out corpus")]
pub(crate) struct Args {
    /// Folders of inputs, which are left as they are
    #[arg(required = true, value_name = "CORPUS")]
    corpora: Vec<PathBuf>,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// host-asan, host-noarena or arm64-asan
    #[arg(long, value_parser = profile_name(), default_value = "host-asan", hide_possible_values = true)]
    profile: Profile,
    #[command(flatten)]
    options: Options,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let pruned = campaign::prune(&args.corpora, &args.out, args.profile, &args.options.settings()?)?;
    let text =
        format!("{} inputs came down to {}, in {}\n", pruned.inputs_before, pruned.inputs_after, args.out.display());
    Ok(Answer::new(text, &pruned, 0))
}
