//! Keeps a campaign's findings as regression cases and known faults.

use std::path::Path;

use anyhow::{Context, anyhow};
use runner::files::{self, Destination, Reader};
use runner::{Arch, Classify, Detector, Execute, Failure, Profile, Result, Runner, RuntimeChoice, Settings, minimise};
use scenario::{Case, KnownFault, KnownFaults};

use crate::state::{Finding, State};

/// Both lie in the checkout.
const LIST: &str = "fuzz/known-faults.ron";
const REGRESSIONS: &str = "corpora/regressions";

/// What became of one finding.
pub enum Promotion {
    /// It was listed already, under this id, which gained so many lists of conditions.
    Known {
        id: String,
        conditions_added: usize,
    },
    /// It is now a regression case on these profiles.
    Kept(Vec<Profile>),
    DidNotFailAgain,
    /// No corrected twin was found, and without one nothing shows that its skip is narrow.
    NoTwin,
}

/// The fault's class and function, from its signature.
fn about(finding: &Finding) -> String {
    let words: Vec<&str> = finding.signature.split(' ').collect();
    match words.get(4) {
        None | Some(&"-") => words[0].into(),
        Some(function) => format!("{} in {function}", words[0]),
    }
}

fn is_same_fault(listed: &KnownFault, finding: &Finding) -> bool {
    finding.known_as.as_ref() == Some(&listed.id)
        || (listed.place == finding.place && (listed.place.is_some() || listed.id == finding.id))
}

/// Writes the case and its twin for the profiles on which both hold. The first runner is the campaign's.
fn keep(finding: &Finding, mut case: Case, runners: &mut [Runner], checkout: &Path) -> Result<Promotion> {
    let run = runners[0].run(&case)?;
    if !run.meets(&case.expect) {
        return Ok(Promotion::DidNotFailAgain);
    }
    let Some((mut twin, _)) = minimise::twin(&mut runners[0], &case, &run, None)? else { return Ok(Promotion::NoTwin) };
    let mut profiles = vec![runners[0].profile()];
    for runner in &mut runners[1..] {
        if runner.run(&case)?.meets(&case.expect) && runner.run(&twin)?.meets(&twin.expect) {
            profiles.push(runner.profile());
        }
    }
    case.about = about(finding);
    case.only_on = profiles.iter().map(Profile::to_string).collect();
    twin.only_on = case.only_on.clone();
    let paths = ["ron", "fixed.ron"].map(|ending| checkout.join(REGRESSIONS).join(format!("{}.{ending}", finding.id)));
    let open = |path| {
        Destination::open(path, false)
            .map_err(|_| anyhow!("{} exists, or cannot be written", path.display()))
            .or_bad_input()
    };
    let (for_case, for_twin) = (open(&paths[0])?, open(&paths[1])?);
    for_case.write(case).and_then(|_| for_twin.write(twin)).or_environment()?;
    Ok(Promotion::Kept(profiles))
}

/// The campaign's own runner, and one for each other ASan profile that is set up.
fn runners(state: &State, settings: &Settings) -> Result<Vec<Runner>> {
    let own: Profile = state.profile.parse().or_bad_input()?;
    let mut runners = vec![Runner::new(own, settings)?];
    let others = [Profile::of_host(Detector::Asan), Profile::of(Arch::Aarch64, Detector::Asan)];
    let others = others.into_iter().flatten().filter(|&profile| profile != own);
    runners.extend(others.filter_map(|profile| Runner::new(profile, &settings.with_runtime(RuntimeChoice::Own)).ok()));
    Ok(runners)
}

/// Promotes the findings with these ids, or all of them, and gives each id with what became of it.
pub fn promote(
    campaign: &Path,
    ids: &[String],
    checkout: &Path,
    settings: &Settings,
) -> Result<Vec<(String, Promotion)>> {
    let state = State::read(campaign).or_bad_input()?;
    if let Some(id) = ids.iter().find(|id| state.findings.iter().all(|finding| finding.id != **id)) {
        return Err(Failure::Input(anyhow!("{} has no finding {id:?}", campaign.display())));
    }
    let path = checkout.join(LIST);
    let read = || anyhow::Ok(KnownFaults::from_bytes(&std::fs::read(&path)?)?);
    let context = || format!("cannot read {}; run this in the checkout, or name it with --into", path.display());
    let mut list = read().with_context(context).or_bad_input()?;
    let mut runners = runners(&state, settings)?;

    let mut results = Vec::new();
    for finding in state.findings.iter().filter(|finding| ids.is_empty() || ids.contains(&finding.id)) {
        let promotion = if let Some(listed) = list.faults.iter_mut().find(|listed| is_same_fault(listed, finding)) {
            let conditions_added = finding.when.iter().filter(|&conditions| listed.widen(conditions.clone())).count();
            Promotion::Known { id: listed.id.clone(), conditions_added }
        } else {
            let case = Reader::default().read(&campaign.join(&finding.case)).or_bad_input()?;
            keep(finding, case, &mut runners, checkout)?
        };
        if let Promotion::Kept(_) = promotion {
            list.faults.push(KnownFault {
                about: about(finding),
                cases: vec![finding.id.clone()],
                ..finding.as_fault()
            });
        }
        files::replace(&path, &list.to_text().or_environment()?).or_environment()?;
        results.push((finding.id.clone(), promotion));
    }
    Ok(results)
}
