//! `tflite-repro doctor`

use std::fmt::Write;

use common::Result;
use runner::doctor::{self, Examination, Status};
use runner::{Hardware, Job, Profile};
use serde::Serialize;

use crate::options::{Options, profile_name};
use crate::output::Answer;

/// Prove each profile on planted faults and on clean controls
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tflite-repro doctor --profile arm64-asan\n  tflite-repro doctor --device ssh://pi@board"
)]
pub(crate) struct Args {
    /// The profiles to prove, which must then be set up [default: all that are]
    #[arg(long, value_parser = profile_name(), value_delimiter = ',')]
    profile: Vec<Profile>,
    #[command(flatten)]
    options: Options,
}

#[derive(Serialize)]
struct Json<'a> {
    profiles: Vec<Examination>,
    device: Option<&'a Hardware>,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let (settings, are_named) = (args.options.settings()?, !args.profile.is_empty());
    let hardware = settings.device.as_ref().map(|device| &device.hardware);
    // An Android library has one profile.
    let are_named = are_named || settings.android_library().is_some();
    let mut profiles: Vec<Profile> = if are_named {
        let asked = if args.profile.is_empty() { Profile::all().collect() } else { args.profile };
        asked
            .iter()
            .map(|&profile| Ok(settings.target(profile, Job::through(case::Binding::C))?.0))
            .collect::<Result<_>>()?
    } else {
        Profile::all()
            .filter(|profile| hardware.is_none_or(|hardware| hardware.arch() == Some(profile.arch())))
            .collect()
    };
    profiles.dedup();
    let (mut text, mut examinations) = (String::new(), Vec::new());
    for &profile in &profiles {
        examinations.push(doctor::examine(profile, &settings, are_named)?);
    }
    let width = examinations.iter().map(|examination| examination.name.len()).fold(12, usize::max);
    for Examination { name, status, detail, .. } in &examinations {
        let _ = writeln!(text, "{name:<width$} {status:<12} {detail}");
    }
    let any = |status| examinations.iter().any(|examination| examination.status == status);
    let is_missing_one = are_named && any(Status::Unavailable);
    let is_healthy = any(Status::Ok) && !any(Status::Failed) && !is_missing_one;
    Ok(Answer::new(text, &Json { profiles: examinations, device: hardware }, if is_healthy { 0 } else { 3 }))
}
