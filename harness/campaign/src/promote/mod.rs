//! Keeps a campaign's findings as regression cases and known faults.

mod checkout;
mod relearn;

use std::path::Path;
use std::time::Duration;

use anyhow::anyhow;
pub use checkout::Checkout;
pub use relearn::relearn;
use runner::files::Reader;
use runner::{
    Arch, Classify, Detector, Execute, Failure, Profile, Result, Run, Runner, RuntimeChoice, RuntimeId, Settings,
    minimise, reach,
};
use scenario::{Blame, Case, Condition, FaultKind, KnownFault, Model, Moment, Probe, Reach, StepKind};

use crate::recognise::{self, may_write, site_of};
use crate::skips::Sampler;
use crate::state::{Finding, INVALID, State};
use crate::study::{failing_moment, run_probe, study};
use crate::{cause, names};

/// What became of one finding.
pub enum Promotion {
    /// It was listed already, under this id, which gained so many lists of conditions.
    Known {
        id: String,
        conditions_added: usize,
    },
    /// It is now a regression case on these profiles.
    Kept(Vec<Profile>),
    /// It may be a vulnerability. The entry with this id names its operator, and nothing else was written.
    Withheld(String),
    DidNotFailAgain,
    /// No corrected twin was found, and without one nothing shows that its skip is narrow.
    NoTwin,
}

/// The fault's class and function. One that has no place is known again by its whole signature.
fn about(finding: &Finding) -> String {
    let words: Vec<&str> = finding.signature.split(' ').collect();
    match words.get(4) {
        _ if finding.place.is_none() => finding.signature.clone(),
        None | Some(&"-") => words[0].into(),
        Some(function) => format!("{} in {function}", words[0]),
    }
}

fn name_of(runner: &Runner) -> Option<String> {
    runner.runtime().map(|runtime| runtime.to_string())
}

/// The runners are those that are set up.
struct Promoter {
    checkout: Checkout,
    campaigns: Runner,
    /// Each other ASan profile, with the campaign's runtime.
    other_profiles: Vec<Runner>,
    /// The campaign's profile, with each other runtime.
    other_runtimes: Vec<Runner>,
}

impl Promoter {
    fn new(checkout: Checkout, state: &State, settings: &Settings) -> Result<Self> {
        let own: Profile = state.profile.parse().or_bad_input()?;
        let mut campaigns = Runner::new(own, &settings.for_fuzzing(state.runtime.as_deref(), own)?)?;
        campaigns.reuse_agent();
        let with = |profile, runtime| {
            let mut runner = Runner::new(profile, &settings.with_runtime(RuntimeChoice::Named(runtime))).ok()?;
            runner.reuse_agent();
            Some(runner)
        };
        let runtime = campaigns.target().runtime;
        let profiles = [Profile::of_host(Detector::Asan), Profile::of(Arch::Aarch64, Detector::Asan)];
        let profiles = profiles.into_iter().flatten().filter(|&profile| profile != own);
        let runtimes = RuntimeId::all().filter(|&other| other != runtime && other.is_built_from_source());
        Ok(Promoter {
            checkout,
            other_profiles: profiles.filter_map(|profile| with(profile, runtime)).collect(),
            other_runtimes: runtimes.filter_map(|other| with(own, other)).collect(),
            campaigns,
        })
    }

    fn promote(&mut self, stored: &Finding, case: &Case) -> Result<Promotion> {
        let case = self.campaigns.adopt(case);
        let run = self.campaigns.run(&case)?;
        if !run.meets(&case.expect) {
            return Ok(Promotion::DidNotFailAgain);
        }
        let ports = case.ports_or(&reach::file_ports(&case.model));
        let (moment, model) = (failing_moment(&case, &ports, &run), names::of_model(&case.model));
        // The campaign may be of an older release, which stored less.
        let mut finding = Finding {
            signature: recognise::signature(&moment, &run, &model),
            place: run.place().map(|place| place.to_string()),
            reach: reach::of_run(&case, &run),
            cause: cause::estimate(&case, &ports, &run, &model),
            sites: site_of(&run, case.runtime.as_deref()).into_iter().chain(stored.sites.clone()).collect(),
            model,
            ..stored.clone()
        };
        let runtime = finding.as_fault().runtimes.remove(0);
        let mut listed = self.checkout.list.faults.clone();
        listed.retain(|fault| fault.holds_on(Some(&runtime)));
        let known = recognise::known_as(&listed, &finding, &moment, &run);
        if let Some(known) = known.filter(|known| known.is_withheld()) {
            return Ok(Promotion::Known { id: known.id.clone(), conditions_added: 0 });
        }
        let writes = may_write(&run) || finding.sites.iter().any(|site| site.kind == FaultKind::BadWrite);
        let is_of_newest =
            run.blame == Some(Blame::Runtime) && self.campaigns.runtime() == Some(RuntimeId::for_fuzzing());
        // A variant declares no dynamic dimension, where a real model like it may.
        if writes && is_of_newest && (finding.reach != Reach::Any || case.model.is_variant()) {
            return Ok(self.withhold(&finding));
        }
        self.narrow(&mut finding, known, &moment, &run)?;
        match known {
            Some(known) => self.extend(&known.id, finding, &case, &run),
            None => {
                // Conditions that miss the very case have no test.
                if !finding.when.iter().any(|list| moment.holds_all(list)) {
                    finding.when.clear();
                }
                self.add(finding, &case, &run)
            }
        }
    }

    /// An out-of-bounds write that needs no misuse and no odd shape, on the newest runtime, is for TFLite's security
    /// team. Its entry names only the operator. Each run learns the conditions for itself.
    fn withhold(&mut self, finding: &Finding) -> Promotion {
        let (id, runtimes) = (recognise::withheld_id(finding), finding.as_fault().runtimes);
        let about = "It may be a vulnerability, so its case, place and conditions are withheld.".into();
        if self.checkout.list.faults.iter().all(|fault| fault.id != id) {
            self.checkout.list.faults.push(KnownFault { id: id.clone(), about, runtimes, ..KnownFault::default() });
        }
        Promotion::Withheld(id)
    }

    /// Leaves the finding only with new lists inside which most samples fail, and learns some if its case needs them.
    fn narrow(&mut self, finding: &mut Finding, known: Option<&KnownFault>, moment: &Moment, run: &Run) -> Result<()> {
        // No sample can be drawn on a user's file, of which a list has only the hash.
        if matches!(moment.case.model, Model::File(_)) {
            return Ok(());
        }
        let (mut sampler, mut narrow) = (Sampler { runner: &mut self.campaigns, seed: 1 }, Vec::new());
        for list in std::mem::take(&mut finding.when) {
            let is_listed = known.is_some_and(|known| !known.clone().widen(list.clone()));
            if !is_listed && sampler.share(&list, std::slice::from_ref(moment.case))?.is_clearly_narrow() {
                narrow.push(list);
            }
        }
        if !narrow.iter().any(|list| moment.holds_all(list)) && !known.is_some_and(|known| known.is_near(moment)) {
            let found = study(sampler.runner, moment, run, Duration::from_millis(100))?;
            finding.sites.extend(found.sites);
            for list in found.when {
                if sampler.share(&list, &[])?.is_clearly_narrow() {
                    narrow.push(list);
                }
            }
        }
        finding.when = narrow;
        Ok(())
    }

    /// Gives a listed fault the finding's conditions and sites, and its case if that asks less of the caller.
    fn extend(&mut self, id: &str, finding: Finding, case: &Case, run: &Run) -> Result<Promotion> {
        let place = self.checkout.list.faults.iter().position(|fault| fault.id == id).expect("it came from this list");
        let mut fault = self.checkout.list.faults[place].clone();
        let mut conditions_added = 0;
        // An entry with conditions must skip its own case, and none were found for this one's.
        let takes_conditions = !fault.when.is_empty();
        for list in finding.when.iter().filter(|_| takes_conditions) {
            // The entry's other runtimes skip it too.
            let mut is_narrow = true;
            for runner in self.other_runtimes.iter_mut().filter(|runner| fault.holds_on(name_of(runner).as_deref())) {
                is_narrow &= Sampler { runner, seed: 1 }.share(list, std::slice::from_ref(case))?.is_clearly_narrow();
            }
            conditions_added += usize::from(is_narrow && fault.widen(list.clone()));
        }
        if fault.place == finding.place {
            fault.add_sites(finding.sites.clone());
            let is_easier = fault.reach.is_some_and(|reach| finding.reach < reach);
            if is_easier && self.keep(&mut fault, &format!("{id}-{}", finding.reach), case, run)?.is_some() {
                fault.reach = Some(finding.reach);
            }
        }
        self.checkout.list.faults[place] = fault;
        Ok(Promotion::Known { id: id.into(), conditions_added })
    }

    fn add(&mut self, finding: Finding, case: &Case, run: &Run) -> Result<Promotion> {
        let id = self.checkout.free_name(&finding.id);
        let mut fault = KnownFault { id: id.clone(), about: about(&finding), ..finding.as_fault() };
        fault.add_sites([]);
        let Some(profiles) = self.keep(&mut fault, &id, case, run)? else { return Ok(Promotion::NoTwin) };
        for runner in &mut self.other_runtimes {
            let (name, other) = (runner.target().runtime.to_string(), runner.run(case)?);
            if other.meets(&case.expect) && other.place() == run.place() {
                let shares = Sampler { runner, seed: 1 }.shares(&fault, std::slice::from_ref(case))?;
                if shares.iter().all(|share| share.is_clearly_narrow()) {
                    fault.add_sites(site_of(&other, Some(&name)));
                    fault.runtimes.push(name);
                }
            }
        }
        fault.runtimes.sort();
        self.checkout.list.faults.push(fault);
        Ok(Promotion::Kept(profiles))
    }

    /// Writes the case and its twin, with what each other runtime makes of them. Gives the profiles on which both hold,
    /// or `None` if there is no twin.
    fn keep(&mut self, fault: &mut KnownFault, name: &str, case: &Case, run: &Run) -> Result<Option<Vec<Profile>>> {
        let Some((mut twin, _)) = minimise::twin(&mut self.campaigns, case, run, None)? else { return Ok(None) };
        let (mut case, mut profiles) = (case.clone(), vec![self.campaigns.profile()]);
        for runner in &mut self.other_profiles {
            if runner.run(&case)?.meets(&case.expect) && runner.run(&twin)?.meets(&twin.expect) {
                profiles.push(runner.profile());
            }
        }
        for runner in &mut self.other_runtimes {
            let runtime = runner.target().runtime.to_string();
            let (of_case, of_twin) = (runner.run(&case)?.as_expectation(), runner.run(&twin)?.as_expectation());
            case.expect_on.insert(runtime.clone(), of_case);
            twin.expect_on.insert(runtime, of_twin);
        }
        case.about.clone_from(&fault.about);
        case.only_on = profiles.iter().map(Profile::to_string).collect();
        twin.only_on.clone_from(&case.only_on);
        let name = self.checkout.free_name(name);
        self.checkout.write_cases(&name, case, twin)?;
        fault.cases.push(name);
        Ok(Some(profiles))
    }

    /// Lists the variants that crash in their plainest use, which saves every later run from meeting them. One that may
    /// write out of bounds is left out. Gives how many were added.
    fn list_invalid_variants(&mut self, state: &State) -> Result<usize> {
        let Some(found) = state.learnt().into_iter().find(|fault| fault.id == INVALID) else { return Ok(0) };
        let is_ours = |fault: &KnownFault| fault.id == INVALID;
        let place = self.checkout.list.faults.iter().position(is_ours);
        let mut entry =
            place.map_or(KnownFault { when: Vec::new(), ..found.clone() }, |it| self.checkout.list.faults[it].clone());
        if entry.runtimes != found.runtimes {
            return Ok(0);
        }
        let mut added = 0;
        for list in found.when.iter().filter(|list| list.contains(&Condition::Step(vec![StepKind::MapModel]))) {
            let mut widened = entry.clone();
            if !widened.widen(list.clone()) {
                continue;
            }
            let mut always_crashes = true;
            for seed in 0..4 {
                let probe = Probe::inside(list, seed).filter(|_| always_crashes);
                let run = probe.map(|it| run_probe(&mut self.campaigns, &it, Duration::from_secs(1))).transpose()?;
                always_crashes = run.flatten().is_some_and(|run| run.crash.is_some() && !may_write(&run));
            }
            if always_crashes {
                (entry, added) = (widened, added + 1);
            }
        }
        if added > 0 {
            self.checkout.list.faults.retain(|fault| !is_ours(fault));
            self.checkout.list.faults.push(entry);
        }
        Ok(added)
    }
}

/// Promotes the findings with these ids, and gives each id with what became of it. With no ids it promotes them all, and
/// the invalid variants too.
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
    let mut promoter = Promoter::new(Checkout::open(checkout)?, &state, settings)?;
    let mut results = Vec::new();
    let mut chosen: Vec<_> = state.findings.iter().filter(|it| ids.is_empty() || ids.contains(&it.id)).collect();
    // What is withheld must be listed before another finding at its place could give its conditions away.
    chosen.sort_by_key(|finding| finding.reach);
    for finding in chosen {
        let case = Reader::default().read(&campaign.join(&finding.case)).or_bad_input()?;
        results.push((finding.id.clone(), promoter.promote(finding, &case)?));
        promoter.checkout.save()?;
    }
    if ids.is_empty() {
        let conditions_added = promoter.list_invalid_variants(&state)?;
        if conditions_added > 0 {
            promoter.checkout.save()?;
            results.push((INVALID.into(), Promotion::Known { id: INVALID.into(), conditions_added }));
        }
    }
    Ok(results)
}
