//! `tflite-repro sweep`

use std::path::PathBuf;
use std::time::Duration;

use campaign::{Sweep, Swept};
use case::Binding;
use common::Result;
use runner::{Job, Profile, Runner, RuntimeId};
use serde::Serialize;

use crate::options::{Limits, profile_name};
use crate::output::{Answer, program, quoted};

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum WheelBinding {
    CompiledModel,
    Python,
}

/// Run cases that are drawn from a seed on one of Google's wheels, with guard pages, and keep a case of each fault
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tflite-repro sweep --binding compiled_model --seed 1 --cases 2000 --out swept")]
pub(crate) struct Args {
    /// How the steps reach the wheel
    #[arg(long, default_value = "compiled_model")]
    binding: WheelBinding,
    /// The same seed gives the same cases
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// How many cases to run
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    /// Stop after this long, even if cases are left
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time: Option<u32>,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The wheel [default: the newest]
    #[arg(long, value_name = "NAME")]
    runtime: Option<RuntimeId>,
    /// Chooses the architecture
    #[arg(long, value_parser = profile_name(), default_value = "host-guard", hide_possible_values = true)]
    profile: Profile,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    swept: &'a Swept,
    runtime: RuntimeId,
    binding: Binding,
    seed: u32,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let binding = match args.binding {
        WheelBinding::CompiledModel => Binding::CompiledModel,
        WheelBinding::Python => Binding::Python,
    };
    let settings = args.limits.settings();
    let settings = args.runtime.map_or(settings.clone(), |runtime| settings.on(runtime));
    let mut runner = Runner::new(args.profile, &settings, Job::through(binding))?;
    let runtime = runner.target().runtime;
    let time = args.time.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
    let swept =
        campaign::sweep(&mut runner, &Sweep { binding, seed: args.seed, cases: args.cases, time, out: &args.out })?;

    let mut text = format!(
        "{} findings in {} cases through {binding} on {runtime}. {} runs of a model succeeded, and {} values were checked.\n",
        swept.findings.len(),
        swept.cases,
        swept.invokes,
        swept.values_checked
    );
    for finding in &swept.findings {
        let elsewhere = match finding.also_in_interpreter {
            Some(true) => "; the Interpreter has a fault there too",
            Some(false) => "; not through the Interpreter",
            None => "",
        };
        let (case, hits) = (finding.case.display(), finding.hits);
        text += &format!("  {case}: {}: {} ({hits} of the cases{elsewhere})\n", finding.model, finding.signature);
    }
    if let Some(first) = swept.findings.first() {
        text += &format!(
            "Next: {} minimize {} --profile {} --out minimal.ron\n",
            program(),
            quoted(&first.case),
            runner.profile()
        );
    }
    Answer::new(text, &Json { swept: &swept, runtime, binding, seed: args.seed }, swept.verdict().exit_status())
        .unless(swept.failure)
}
