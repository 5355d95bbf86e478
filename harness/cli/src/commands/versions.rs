//! `tflite-repro versions`

use std::path::PathBuf;

use common::{Classify, Result, files};
use runner::Profile;
use runner::releases::{self, Extent, Verdict};
use serde::Serialize;

use crate::options::{Limits, XnnpackFlag, profile_name};
use crate::output::{Answer, program, quoted};

/// Run a case across Google's releases, and say which one fixed it. It downloads the wheels that it needs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro versions corpora/regressions/fixed/div-sigfpe.ron")]
pub(crate) struct Args {
    /// A case or a fuzzer artifact
    case: PathBuf,
    /// Run every release, instead of bisecting
    #[arg(long)]
    all: bool,
    /// Chooses the architecture. Google's builds always run with guard pages
    #[arg(long, value_parser = profile_name(), default_value = "host-guard")]
    profile: Profile,
    #[command(flatten)]
    xnnpack: XnnpackFlag,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Serialize)]
struct Json {
    text: String,
    architecture: String,
    #[serde(flatten)]
    answer: releases::Answer,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let case = files::Reader::default().read(&args.case).or_bad_input()?;
    let (settings, arch) = (args.xnnpack.apply(args.limits.settings()), args.profile.arch());
    let answer = releases::compare(&case, arch, &settings, if args.all { Extent::All } else { Extent::Bisect })?;

    let mut text = format!("{}\n{}\n", answer.table(), answer.sentence());
    text += &format!("These are the versions of Google's Python wheels for {arch}. Its Android packages may differ.\n");
    if answer.verdict == Verdict::NotVisible && answer.not_tried > 0 {
        text += &format!("Next: {} versions {} --all --profile {}\n", program(), quoted(&args.case), args.profile);
    }
    Ok(Answer::new(text, &Json { text: answer.sentence(), architecture: arch.to_string(), answer }, 0))
}
