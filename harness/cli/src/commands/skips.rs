//! `tflite-repro skips`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::anyhow;
use campaign::{Checkout, Sampler};
use runner::{Failure, Result};
use serde_json::json;

use crate::options::Options;
use crate::output::{Answer, program, progress};

/// Sample inside each condition of the known faults, and give the share that really fails
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tflite-repro skips\n  tflite-repro skips --runtime 2.14 --relearn div-sigfpe")]
pub(crate) struct Args {
    /// The known faults [default: all that the runtime has]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// First learn their conditions anew, and write them into the list
    #[arg(long)]
    relearn: bool,
    /// Another seed draws other samples
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// The checkout, with its corpora/regressions and fuzz/known-faults.ron
    #[arg(long, value_name = "DIR", default_value = ".")]
    into: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let mut checkout = Checkout::open(&args.into)?;
    let mut runner = campaign::host_runner(&args.options.settings()?)?;
    let runtime = runner.runtime().map(|runtime| runtime.to_string());
    let faults = checkout.list.faults.clone().into_iter().enumerate();
    let faults: Vec<_> = faults.filter(|(_, fault)| fault.holds_on(runtime.as_deref())).collect();
    if let Some(id) = args.ids.iter().find(|id| faults.iter().all(|(_, fault)| fault.id != **id)) {
        return Err(Failure::Input(anyhow!("no known fault of this runtime is called {id:?}")));
    }

    let (mut text, mut lists, mut too_wide, mut withheld) = (String::new(), Vec::new(), 0, 0);
    let (mut samples, mut failed) = (0, 0);
    for (place, mut fault) in faults.into_iter().filter(|(_, it)| args.ids.is_empty() || args.ids.contains(&it.id)) {
        if fault.is_withheld() {
            withheld += 1;
            continue;
        }
        progress(&fault.id);
        let cases = checkout.cases_of(&fault)?;
        if args.relearn && !cases.is_empty() {
            campaign::relearn(&mut runner, &mut fault, &cases)?;
            checkout.list.faults[place] = fault.clone();
            checkout.save()?;
        }
        let shares = Sampler { runner: &mut runner, seed: args.seed }.shares(&fault, &cases)?;
        for (number, (conditions, share)) in (1..).zip(fault.when.iter().zip(shares)) {
            let word = if share.is_narrow() { "ok" } else { "TOO WIDE" };
            let _ = writeln!(
                text,
                "{word:<8} {:>2} of {:>2} fail  {}, list {number}",
                share.failed, share.samples, fault.id
            );
            too_wide += usize::from(!share.is_narrow());
            (samples, failed) = (samples + share.samples, failed + share.failed);
            lists.push(json!({
                "id": fault.id, "when": conditions, "samples": share.samples, "failed": share.failed,
                "narrow": share.is_narrow(),
            }));
        }
    }
    let (all, narrow) = (lists.len(), lists.len() - too_wide);
    let _ = writeln!(
        text,
        "In {narrow} of {all} lists of conditions at least half fail; in all, {failed} of {samples} samples."
    );
    if withheld > 0 {
        let _ = writeln!(text, "{withheld} withheld entries have no conditions.");
    }
    if too_wide > 0 {
        let _ = writeln!(text, "Next: {} skips --relearn ID", program());
    }
    Ok(Answer {
        text,
        json: json!({ "runtime": runtime, "lists": lists, "withheld": withheld }),
        status: (too_wide > 0).into(),
    })
}
