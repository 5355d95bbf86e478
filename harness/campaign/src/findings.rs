//! Turns a case that fails into a minimised finding, and into something for the workers to skip.

use std::time::Duration;

use runner::files::Destination;
use runner::minimise::{Minimiser, STEADY_RUNS, Sample};
use runner::{Classify, Execute, Result, Run, Runner, describe, reach};
use scenario::{Case, Condition, Model, Skip, StepKind};

use crate::state::{Finding, Folder, INVALID, State, case_of};
use crate::study::{self, Study};
use crate::{cause, names, recognise};

/// For one minimisation, during which a worker waits.
const BUDGET: usize = 400;
const BUDGET_TIME: Duration = Duration::from_secs(60);

/// Where a failing case came from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Worker,
    /// A user's model at its own shapes. No app can step around that, so only the user's own baseline excuses it.
    PlainestUse,
}

/// What a case turned out to be.
pub(crate) enum Examined {
    /// The finding with this id, which may be an earlier one.
    Finding(String),
    InvalidVariant,
    /// It shows no fault on its own.
    NoFault,
}

impl Examined {
    pub(crate) fn id(self) -> Option<String> {
        if let Examined::Finding(id) = self { Some(id) } else { None }
    }
}

pub(crate) struct Examiner<'a> {
    pub(crate) folder: &'a Folder,
    pub(crate) state: &'a mut State,
    pub(crate) runner: &'a mut Runner,
}

impl Examiner<'_> {
    pub(crate) fn examine(&mut self, original: Case, origin: Origin) -> Result<Examined> {
        self.runner.learnt = self.state.learnt();
        if let Some(conditions) = study::crashing_variant(self.runner, &original.model)? {
            return Ok(self.skip_invalid_variant(conditions));
        }
        let run = self.runner.run(&original)?;
        let skipped = |id: &str| run.steps.iter().any(|step| step.skipped == Some(Skip::KnownFault(id.into())));
        if let Some(finding) = self.state.findings.iter_mut().find(|it| skipped(&it.id) && !run.outcome.is_fault()) {
            finding.times_met += 1;
            return Ok(Examined::Finding(finding.id.clone()));
        }
        if skipped(INVALID) {
            return Ok(Examined::InvalidVariant);
        }
        if let Some(id) = self.count_repeat(&original, &run) {
            return Ok(Examined::Finding(id));
        }
        let Some((case, sample)) = self.minimise(&original)? else { return Ok(Examined::NoFault) };
        if matches!(&case.model, Model::Operator(variant) if variant.has_mismatched_parts()) {
            return Ok(self.skip_invalid_variant(case.model.named_exactly(StepKind::MapModel)));
        }
        // It is refused in its plainest use, and crashes in another.
        if case.model.is_variant() && self.runner.is_unsound(&case.model)? {
            let conditions = study::failing_moment(&case, &case.ports(), &sample.run).trigger();
            return Ok(self.skip_invalid_variant(conditions));
        }
        let finding = self.describe(&case, &sample, origin)?;
        self.keep(finding, case).map(Examined::Finding)
    }

    /// No conditions cover every way to a fault, so it keeps coming back, and to examine it takes as long as a hundred
    /// crashes do. It is examined the 4th, 16th and 64th time and so on, or if it now asks less of the caller. In between
    /// it is only counted, and this gives its id.
    fn count_repeat(&mut self, case: &Case, run: &Run) -> Option<String> {
        // Each of a user's models that meets the fault is to be named.
        if !run.outcome.is_fault() || matches!(case.model, Model::File(_)) {
            return None;
        }
        let (place, site) = (run.place(), recognise::site_of(run, self.state.runtime.as_deref()));
        let ports = case.ports();
        let signature =
            recognise::signature(&study::failing_moment(case, &ports, run), run, &names::of_model(&case.model));
        let is_same = |it: &&mut Finding| match (&place, &site) {
            (Some(place), Some(site)) => it.place.as_deref() == Some(place.as_str()) && it.sites.contains(site),
            _ => run.step_kind == Some(StepKind::Compare) && it.signature == signature,
        };
        let finding = self.state.findings.iter_mut().find(is_same)?;
        let count = finding.times_met + 1;
        if 4_u64.pow(count.ilog(4)) == u64::from(count) || reach::of_run(case, run) < finding.reach {
            return None;
        }
        finding.times_met = count;
        Some(finding.id.clone())
    }

    fn skip_invalid_variant(&mut self, conditions: Vec<Condition>) -> Examined {
        if !self.state.invalid_variants.contains(&conditions) {
            self.state.invalid_variants.push(conditions);
        }
        Examined::InvalidVariant
    }

    fn minimise(&mut self, original: &Case) -> Result<Option<(Case, Sample)>> {
        let original = self.runner.adopt(original);
        let mut minimiser = Minimiser { target: self.runner, counts: &|run| run.outcome.is_fault() };
        let Some(first) = minimiser.sample(&original, 2, None)? else { return Ok(None) };
        let budget = BUDGET.min(BUDGET_TIME.div_duration_f64(first.slowest) as usize);
        let mut case = minimiser.shrink(&original, &first, budget, |_| ())?.case;
        let Some(last) = minimiser.sample(&case, STEADY_RUNS, Some(&first.identity))? else { return Ok(None) };
        case.expect = last.run.as_expectation();
        Ok(Some((case, last)))
    }

    fn new_id(&self, case: &Case, run: &Run) -> String {
        let crash = run.crash.as_ref().filter(|_| run.blame.is_some());
        let class = crash.map_or(run.outcome.to_string(), |crash| crash.class.to_string().replace("heap-buffer-", ""));
        let name = self.state.name_of(&case.model);
        let model = if matches!(case.model, Model::File(_)) { names::slug_of_file(&name) } else { names::slug(&name) };
        let settings = self.runner.settings();
        let listed = || (settings.known_faults)().iter().chain(settings.baseline.iter());
        let is_taken = |id: &str| self.state.findings.iter().any(|it| it.id == id) || listed().any(|it| it.id == id);
        names::free_id(&format!("{model}-{}", names::slug(&class)), is_taken)
    }

    /// A minimised case as a finding, under an id that is free.
    fn describe(&mut self, case: &Case, sample: &Sample, origin: Origin) -> Result<Finding> {
        let (run, model) = (&sample.run, self.state.name_of(&case.model));
        let ports = case.ports_or(&reach::file_ports(&case.model));
        let moment = study::failing_moment(case, &ports, run);
        let id = self.new_id(case, run);
        let mut finding = Finding {
            case: case_of(&id),
            id,
            signature: recognise::signature(&moment, run, &model),
            runtime: case.runtime.clone(),
            place: run.place().map(|place| place.to_string()),
            outcome: run.outcome,
            blame: run.blame,
            reach: reach::of_run(case, run),
            cause: cause::estimate(case, &ports, run, &model),
            model,
            other_models: Vec::new(),
            known: false,
            known_as: None,
            steps: case.steps.len(),
            hits: sample.odds.hits,
            runs: sample.odds.runs,
            times_met: 1,
            found_at: self.state.total.seconds,
            frames: run.crash.iter().flat_map(|crash| &crash.frames).take(16).cloned().collect(),
            details: describe::details(case, run),
            sites: Vec::from_iter(recognise::site_of(run, case.runtime.as_deref())),
            when: Vec::new(),
        };
        let mut listed = self.runner.baseline();
        if origin == Origin::Worker {
            listed.extend(self.runner.known_faults());
        }
        let known = recognise::known_as(&listed, &finding, &moment, run);
        finding.set_known_as(known.map(|fault| fault.id.clone()));
        if let Some(cause) = known.and_then(|fault| fault.cause.clone()) {
            finding.cause = cause;
        }
        // A fault that is met inside its own conditions was allowed, and they need not be learnt again.
        if let Some(fault) = known.filter(|fault| fault.is_near(&moment)) {
            finding.when.clone_from(&fault.when);
            return Ok(finding);
        }
        // Most other ways to a listed fault are rare. Their conditions are learnt if it comes back.
        let is_repeat = self.state.findings.iter().any(|earlier| is_same_fault(earlier, &finding));
        if finding.known && !is_repeat && !matches!(case.model, Model::File(_)) {
            return Ok(finding);
        }
        let Study { when, sites } = study::study(self.runner, &moment, run, sample.slowest)?;
        finding.when = if when.is_empty() { Vec::from_iter(study::guess(&moment)) } else { when };
        finding.add_sites(&sites);
        Ok(finding)
    }

    /// Adds a finding, or merges it with the earlier one of the same fault. Gives the id under which it stands.
    fn keep(&mut self, mut finding: Finding, case: Case) -> Result<String> {
        let findings = &mut self.state.findings;
        let place = findings.iter().position(|earlier| is_same_fault(earlier, &finding));
        if let Some(earlier) = place.map(|place| &mut findings[place]) {
            earlier.take_in(&finding);
            if earlier.reach <= finding.reach {
                return Ok(earlier.id.clone());
            }
            finding.succeed(earlier);
        }
        Destination::open(&self.folder.join(&finding.case), true).and_then(|it| it.write(case)).or_environment()?;
        let (Finding { id, reach, steps, .. }, kind) = (&finding, if finding.known { "known" } else { "NEW" });
        self.runner.settings().progress.say(format!("{kind} finding: {id}, in {steps} steps, with the reach {reach}"));
        let id = id.clone();
        match place {
            Some(place) => findings[place] = finding,
            None => findings.push(finding),
        }
        Ok(id)
    }
}

/// A new finding is never merged into a known one, unless it fails in the very same way.
fn is_same_fault(earlier: &Finding, later: &Finding) -> bool {
    let is_same_entry = later.known && earlier.known_as == later.known_as && earlier.place == later.place;
    is_same_entry || recognise::fails_like(&earlier.as_fault(), later)
}
