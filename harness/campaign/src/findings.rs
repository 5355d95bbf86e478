//! Turns a case that fails into a minimised finding, and into something for the workers to skip.

use std::time::Duration;

use runner::files::Destination;
use runner::minimise::{Minimiser, STEADY_RUNS, Sample};
use runner::{Classify, Execute, Result, Run, Runner, describe, reach};
use scenario::{Case, KnownFault, Model, Moment, Skip, Step, StepKind, Verdict};

use crate::state::{Finding, Folder, INVALID, State, case_of};
use crate::{baseline, cause, names};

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

/// A variant that fails in its plainest use, with the fewest edits that make it do so.
fn invalid_variant(runner: &mut Runner, model: &Model) -> Result<Option<Model>> {
    let Model::Operator(variant) = model else { return Ok(None) };
    if !runner.is_unsound(model)? {
        return Ok(None);
    }
    for simpler in variant.less_varied() {
        if let Some(found) = invalid_variant(runner, &Model::Operator(simpler))? {
            return Ok(Some(found));
        }
    }
    Ok(Some(model.clone()))
}

impl Examiner<'_> {
    pub(crate) fn examine(&mut self, original: Case, origin: Origin) -> Result<Examined> {
        self.runner.learnt = self.state.learnt();
        if let Some(model) = invalid_variant(self.runner, &original.model)? {
            let conditions = model.conditions(StepKind::MapModel);
            if !self.state.invalid_variants.contains(&conditions) {
                self.state.invalid_variants.push(conditions);
            }
            return Ok(Examined::InvalidVariant);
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
        let Some((case, sample)) = self.minimise(&original)? else { return Ok(Examined::NoFault) };
        let finding = self.describe(&case, &sample, origin);
        self.keep(finding, case, &sample.run).map(Examined::Finding)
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
    fn describe(&self, case: &Case, sample: &Sample, origin: Origin) -> Finding {
        let (run, model) = (&sample.run, self.state.name_of(&case.model));
        let ports = case.ports_or(&reach::file_ports(&case.model));
        let listed = self.runner.known_faults();

        // A fault in the clean-up has no step of its own to skip, so the last one goes.
        let index = run.step.unwrap_or(case.steps.len()) - 1;
        let (step, record) = (&case.steps[index], &run.steps[index]);
        let opens_its_runner =
            |it: &Step| matches!(*it, Step::OpenRunner { runner, .. } if Some(runner) == step.session());
        let (on_runner, verdict) =
            (case.steps.iter().any(opens_its_runner), record.verdict.unwrap_or(Verdict::Unspecified));
        let moment = Moment { case, ports: &ports, step, facts: &record.facts, verdict, on_runner };
        let near = listed.iter().find(|it| it.is_near(&moment));
        let known: Option<&KnownFault> = near.or(listed.iter().find(|it| is_at(run, &it.place)));
        // Conditions that someone has written for a fault are narrower than any that follow from one case.
        let when = near.map_or_else(|| vec![moment.trigger()], |fault| fault.when.clone());

        // A hang, a lack of memory or a difference between two runs has no frames to tell it by.
        let signature = match run.blame {
            Some(_) if run.step_kind != Some(scenario::StepKind::Compare) => sample.identity.signature.clone(),
            _ => format!("{} {model}", sample.identity.signature),
        };
        let id = self.new_id(case, run);
        let mut finding = Finding {
            case: case_of(&id),
            id,
            signature,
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
            when,
        };
        let accepted = baseline::entry_for(&self.runner.settings().baseline, &finding);
        finding.set_known_as(accepted.or(known.filter(|_| origin == Origin::Worker)).map(|fault| fault.id.clone()));
        finding
    }

    /// Adds a finding, or merges it with the earlier one of the same fault. Gives the id under which it stands.
    fn keep(&mut self, mut finding: Finding, case: Case, run: &Run) -> Result<String> {
        let findings = &mut self.state.findings;
        let place = findings.iter().position(|it| it.signature == finding.signature || is_at(run, &it.place));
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

fn is_at(run: &Run, place: &Option<String>) -> bool {
    place.as_ref().is_some_and(|place| run.is_at(place))
}
