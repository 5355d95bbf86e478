//! Keeps a campaign's findings as regression cases and known faults.

use std::path::Path;

use anyhow::{Context, anyhow};
use runner::files::{self, Destination, Reader};
use runner::{
    Arch, Classify, Detector, Execute, Failure, Profile, Result, Runner, RuntimeChoice, RuntimeId, Settings,
    frames_are_at, minimise,
};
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
    let is_at_its_place = match &listed.place {
        Some(place) => listed.place == finding.place || frames_are_at(&finding.frames, place),
        None => finding.place.is_none() && listed.id == finding.id,
    };
    let is_on_its_runtime = finding.as_fault().runtimes.iter().all(|runtime| listed.holds_on(Some(runtime)));
    finding.known_as.as_ref() == Some(&listed.id) || (is_at_its_place && is_on_its_runtime)
}

/// Those that are set up.
struct Runners {
    campaigns: Runner,
    /// Each other ASan profile, with the campaign's runtime.
    other_profiles: Vec<Runner>,
    /// The campaign's profile, with each other runtime.
    other_runtimes: Vec<Runner>,
}

impl Runners {
    fn new(state: &State, settings: &Settings) -> Result<Self> {
        let own: Profile = state.profile.parse().or_bad_input()?;
        let campaigns = Runner::new(own, &settings.following(state.runtime.as_deref(), own)?)?;
        let with = |profile, runtime| Runner::new(profile, &settings.with_runtime(RuntimeChoice::Named(runtime))).ok();
        let runtime = campaigns.target().runtime;
        let profiles = [Profile::of_host(Detector::Asan), Profile::of(Arch::Aarch64, Detector::Asan)];
        let profiles = profiles.into_iter().flatten().filter(|&profile| profile != own);
        let runtimes = RuntimeId::all().filter(|&other| other != runtime && other.is_built_from_source());
        Ok(Runners {
            other_profiles: profiles.filter_map(|profile| with(profile, runtime)).collect(),
            other_runtimes: runtimes.filter_map(|other| with(own, other)).collect(),
            campaigns,
        })
    }
}

/// Writes the case and its twin for the profiles on which both hold, with what each other runtime makes of them.
/// `fault` gains the runtimes on which the case fails in the same place.
fn keep(fault: &mut KnownFault, mut case: Case, runners: &mut Runners, checkout: &Path) -> Result<Promotion> {
    let run = runners.campaigns.run(&case)?;
    if !run.meets(&case.expect) {
        return Ok(Promotion::DidNotFailAgain);
    }
    fault.place = run.place().map(|place| place.to_string());
    case = runners.campaigns.adopt(&case);
    let Some((mut twin, _)) = minimise::twin(&mut runners.campaigns, &case, &run, None)? else {
        return Ok(Promotion::NoTwin);
    };
    let mut profiles = vec![runners.campaigns.profile()];
    for runner in &mut runners.other_profiles {
        if runner.run(&case)?.meets(&case.expect) && runner.run(&twin)?.meets(&twin.expect) {
            profiles.push(runner.profile());
        }
    }
    for runner in &mut runners.other_runtimes {
        let (name, other) = (runner.target().runtime.to_string(), runner.run(&case)?);
        if other.meets(&case.expect) && other.place() == run.place() {
            fault.runtimes.push(name.clone());
        }
        case.expect_on.insert(name.clone(), other.as_expectation());
        let of_twin = runner.run(&twin)?.as_expectation();
        twin.expect_on.insert(name, of_twin);
    }
    fault.runtimes.sort();
    case.about.clone_from(&fault.about);
    case.only_on = profiles.iter().map(Profile::to_string).collect();
    twin.only_on = case.only_on.clone();
    let paths = ["ron", "fixed.ron"].map(|ending| checkout.join(REGRESSIONS).join(format!("{}.{ending}", fault.id)));
    let open = |path| {
        Destination::open(path, false)
            .map_err(|_| anyhow!("{} exists, or cannot be written", path.display()))
            .or_bad_input()
    };
    let (for_case, for_twin) = (open(&paths[0])?, open(&paths[1])?);
    for_case.write(case).and_then(|_| for_twin.write(twin)).or_environment()?;
    Ok(Promotion::Kept(profiles))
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
    let mut runners = Runners::new(&state, settings)?;

    let mut results = Vec::new();
    for finding in state.findings.iter().filter(|finding| ids.is_empty() || ids.contains(&finding.id)) {
        let promotion = if let Some(listed) = list.faults.iter_mut().find(|listed| is_same_fault(listed, finding)) {
            let conditions_added = finding.when.iter().filter(|&conditions| listed.widen(conditions.clone())).count();
            Promotion::Known { id: listed.id.clone(), conditions_added }
        } else {
            let case = Reader::default().read(&campaign.join(&finding.case)).or_bad_input()?;
            let mut fault = KnownFault { about: about(finding), cases: vec![finding.id.clone()], ..finding.as_fault() };
            let promotion = keep(&mut fault, case, &mut runners, checkout)?;
            if let Promotion::Kept(_) = promotion {
                list.faults.push(fault);
            }
            promotion
        };
        files::replace(&path, &list.to_text().or_environment()?).or_environment()?;
        results.push((finding.id.clone(), promotion));
    }
    Ok(results)
}
