//! `tflite-repro promote`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::ValueEnum;
use scenario::{Case, KnownFault, KnownFaults};
use serde_json::json;

use crate::campaign::state::{Finding, State};
use crate::failure::{Failure, Result};
use crate::files::{self, Destination, Reader};
use crate::options::Options;
use crate::output::Answer;
use crate::profile::Profile;
use crate::reduce;
use crate::runner::Runner;

const LIST: &str = "fuzz/known-faults.ron";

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

/// Writes the case and its twin for the profiles on which both hold, and gives those. The first runner is the campaign's.
fn keep(
    finding: &Finding,
    mut case: Case,
    runners: &mut [Runner],
    into: &Path,
) -> Result<std::result::Result<Vec<String>, &'static str>> {
    let run = runners[0].run(&case)?;
    if !run.meets(&case.expect) {
        return Ok(Err("it did not fail again"));
    }
    let Some((mut twin, _)) = reduce::twin(&mut runners[0], &case, &run, None)? else {
        return Ok(Err("no neighbouring case was found that runs"));
    };
    let mut profiles = vec![runners[0].profile.to_string()];
    for runner in &mut runners[1..] {
        if runner.run(&case)?.meets(&case.expect) && runner.run(&twin)?.meets(&twin.expect) {
            profiles.push(runner.profile.to_string());
        }
    }
    (case.about, case.only_on, twin.only_on) = (about(finding), profiles.clone(), profiles.clone());
    let paths = ["ron", "fixed.ron"].map(|ending| into.join(format!("corpora/regressions/{}.{ending}", finding.id)));
    let open = |path| {
        Destination::open(path, false)
            .map_err(|_| Failure::Input(anyhow!("{} exists, or cannot be written", path.display())))
    };
    let (first, second) = (open(&paths[0])?, open(&paths[1])?);
    first.write(case).and_then(|_| second.write(twin)).map_err(Failure::Environment)?;
    Ok(Ok(profiles))
}

fn about(finding: &Finding) -> String {
    let function = finding.signature.split(' ').nth(4).filter(|it| *it != "-").map(|name| format!(" in {name}"));
    format!("{}{}", finding.signature.split(' ').next().unwrap_or_default(), function.unwrap_or_default())
}

pub(crate) fn run(args: Args) -> Result<Answer> {
    let state = State::read(&args.campaign).map_err(Failure::Input)?;
    if let Some(id) = args.ids.iter().find(|id| state.findings.iter().all(|it| it.id != **id)) {
        return Err(Failure::Input(anyhow!("{} has no finding {id:?}", args.campaign.display())));
    }
    let path = args.into.join(LIST);
    let read = || Ok::<_, anyhow::Error>(KnownFaults::from_bytes(&std::fs::read(&path)?)?);
    let context = || format!("cannot read {}; run this in the checkout, or name it with --into", path.display());
    let mut list = read().with_context(context).map_err(Failure::Input)?;
    let own = Profile::from_str(&state.profile, false).map_err(|why| Failure::Input(anyhow!(why)))?;
    let mut runners = vec![Runner::new(own, &args.options)?];
    let others = [Profile::HostAsan, Profile::Arm64Asan].into_iter().filter(|&it| it != own);
    runners.extend(others.filter_map(|profile| Runner::new(profile, &args.options.with_own_runtime()).ok()));

    let (mut text, mut results, mut failed) = (String::new(), Vec::new(), false);
    for finding in state.findings.iter().filter(|it| args.ids.is_empty() || args.ids.contains(&it.id)) {
        let is_listed = |it: &&mut KnownFault| {
            Some(&it.id) == finding.known_as.as_ref()
                || (it.place == finding.place && (it.place.is_some() || it.id == finding.id))
        };
        let (result, detail) = if let Some(listed) = list.faults.iter_mut().find(is_listed) {
            let added = finding.when.iter().filter(|&trigger| listed.widen(trigger.clone())).count();
            ("known", format!("known as {}, which gains {added} lists of conditions", listed.id))
        } else {
            let case = Reader::default().read(&args.campaign.join(&finding.case)).map_err(Failure::Input)?;
            match keep(finding, case, &mut runners, &args.into)? {
                Ok(profiles) => {
                    list.faults.push(KnownFault {
                        about: about(finding),
                        cases: vec![finding.id.clone()],
                        ..finding.as_fault()
                    });
                    ("promoted", format!("kept as a regression case on {}", profiles.join(", ")))
                }
                Err(why) => ("failed", format!("NOT promoted: {why}")),
            }
        };
        list.to_text()
            .map_err(Into::into)
            .and_then(|text| files::replace(&path, &text))
            .map_err(Failure::Environment)?;
        failed |= result == "failed";
        let _ = writeln!(text, "{}: {detail}", finding.id);
        results.push(json!({ "id": finding.id, "result": result, "detail": detail }));
    }
    text += "Next: check each case against the source, and run scripts/test.sh, which compiles the list in.\n";
    Ok(Answer { text, json: json!({ "results": results }), status: failed.into() })
}
