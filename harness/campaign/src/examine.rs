//! Turns a case that fails into a minimised finding, or counts it as a repeat of one.

use std::time::Duration;

use case::baseline::Sighting;
use case::{Case, CrashKey};
use common::files::Destination;
use common::{Classify, Result};
use compare::Difference;
use generate::{Odds, OwnModel};
use models::Model;
use runner::disclosure::{NewestRelease, disclosure};
use runner::minimise::{Minimiser, STEADY_RUNS, Sample};
use runner::{Execute, Run, Runner, describe, reach};

use crate::folder::Folder;
use crate::repeats::{Cost, Likeness, Repeats};
use crate::state::{Finding, State, case_of};
use crate::{Advice, Settings, cause, names};

/// For one minimisation.
const BUDGET: usize = 400;
const BUDGET_TIME: Duration = Duration::from_secs(60);
/// Enough for the key of a crash, and for the reader of a report.
const KEPT_FRAMES: usize = 16;

/// What a case turned out to be.
#[derive(Clone, Copy)]
pub(crate) enum Examined {
    /// The finding at this place in the state's list, which may be an earlier one.
    Finding(usize),
    InvalidVariant,
    /// It shows no fault on its own.
    NoFault,
}

pub(crate) struct Examiner<'a> {
    pub(crate) folder: &'a Folder,
    pub(crate) state: &'a mut State,
    pub(crate) runner: &'a mut Runner,
    pub(crate) settings: &'a Settings,
    pub(crate) repeats: Repeats,
    /// The user's models that can run.
    pub(crate) models: Vec<OwnModel>,
}

fn key_of(run: &Run) -> &CrashKey {
    run.key.as_ref().expect("a run with a fault has a key")
}

impl Finding {
    fn take(&mut self, advice: Advice) {
        if advice.newest_refuses {
            self.disclosure = disclosure(&self.key, self.blame, self.reach, NewestRelease::RefusesTheCase);
        }
        // One missing check often crashes in several of an operator's kernels.
        if let Some(operator) = &advice.operator {
            self.cause = format!("{} {}", operator.name, advice.needs.join(", ")).trim_end().into();
        }
        self.advice = advice;
    }
}

impl Examiner<'_> {
    fn minimiser(&mut self) -> Minimiser<'_> {
        Minimiser { target: self.runner, counts: &|run| run.outcome.is_fault() }
    }

    pub(crate) fn finding_with(&self, key: &CrashKey) -> Option<usize> {
        self.state.findings.iter().position(|finding| finding.key == *key)
    }

    /// Counts one more crash of what has been examined.
    pub(crate) fn count(&mut self, examined: Examined, model: &Model, cost: Cost) {
        let name = self.state.name_of(model);
        match examined {
            Examined::Finding(place) => {
                let finding = &mut self.state.findings[place];
                finding.times_met += 1;
                // Nearly every composed model has a name of its own.
                if !matches!(model, Model::Composed(_)) {
                    finding.note_model(&name);
                }
                let is_exhaustion = matches!(finding.key, CrashKey::Timeout { .. } | CrashKey::OutOfMemory { .. });
                self.repeats.charge(model, Some(&finding.model), if is_exhaustion { Cost::Exhaustion } else { cost });
            }
            Examined::InvalidVariant => {
                self.state.invalid_variants += 1;
                self.repeats.charge(model, None, cost);
            }
            Examined::NoFault => self.repeats.charge(model, None, cost),
        }
    }

    pub(crate) fn examine(&mut self, original: &Case) -> Result<Examined> {
        if original.model.is_variant() && self.runner.run(&Case::plain_use(&original.model))?.outcome.is_fault() {
            return Ok(Examined::InvalidVariant);
        }
        let own = self.models.iter().find(|own| own.model == original.model).cloned();
        let original = self.runner.adopt(&own.as_ref().map_or(original.clone(), |own| own.taking_in(original)));
        let Some(first) = self.minimiser().sample(&original, 1, None)? else { return Ok(Examined::NoFault) };
        let key = key_of(&first.run);
        // A model may rightly take long on a larger input, or on a value that says how much to compute.
        let tamed = own.map(|own| own.tamed(&original)).filter(|tamed| *tamed != original);
        if let Some(tamed) = tamed.filter(|_| matches!(key, CrashKey::Timeout { .. } | CrashKey::OutOfMemory { .. })) {
            return self.examine(&tamed);
        }
        let is_no_better = |place: &usize| self.state.findings[*place].reach <= reach::of_run(&original, &first.run);
        if let Some(place) = self.finding_with(key).filter(is_no_better) {
            return Ok(Examined::Finding(place));
        }
        if matches!(key, CrashKey::Fault { .. } | CrashKey::Race) {
            return self.minimise(&original, &first);
        }
        let likeness = Likeness::Circumstances(key.clone());
        if let Some(&examined) = self.repeats.examined.get(&likeness) {
            return Ok(examined);
        }
        let examined = self.minimise(&original, &first)?;
        self.repeats.examined.insert(likeness, examined);
        Ok(examined)
    }

    fn minimise(&mut self, original: &Case, first: &Sample) -> Result<Examined> {
        let (model, run) = (self.state.name_of(&original.model), &first.run);
        let seen = Sighting {
            key: key_of(run),
            location: run.location(),
            model: &model,
            runtime: original.runtime.as_deref(),
        };
        // What the baseline accepts has been minimised before.
        let is_accepted = self.settings.baseline.entry_for(&seen).is_some() && !original.model.is_variant();
        let budget = if is_accepted { 0 } else { BUDGET.min(BUDGET_TIME.div_duration_f64(first.slowest) as usize) };
        // Most candidates do not fail, and a new process for each would take most of the time.
        self.runner.share_process();
        let shrunk = self.minimiser().shrink(original, first, budget, |_| ());
        self.runner.stop_sharing();
        let case = shrunk?.case;
        let mut as_met = runner::minimise::as_executed(original, run);
        as_met.expect = run.as_expectation();
        let last = match self.minimiser().sample(&case, STEADY_RUNS, Some(&first.identity))? {
            Some(last) => last,
            // The crash is real, though luck has misled the search.
            None => return self.keep(as_met.clone(), first, (!is_accepted).then_some(&as_met)),
        };
        // A variant may run clean in its plainest use, or be refused there, and still be no valid model.
        let is_mismatched = matches!(&case.model, Model::Operator(variant) if variant.has_mismatched_parts());
        if is_mismatched || (case.model.is_variant() && self.runner.is_unsound(&case)?) {
            return Ok(Examined::InvalidVariant);
        }
        self.keep(case, &last, (!is_accepted).then_some(&as_met))
    }

    fn new_id(&self, model: &Model, run: &Run) -> String {
        let crash = run.crash.as_ref().filter(|_| run.blame.is_some());
        let class = crash.map_or(run.outcome.to_string(), |crash| crash.class.to_string().replace("heap-buffer-", ""));
        let name = self.state.name_of(model);
        let model = if matches!(model, Model::File(_)) { names::slug_of_file(&name) } else { names::slug(&name) };
        let is_taken = |id: &str| self.state.findings.iter().any(|finding| finding.id == id);
        names::free_id(&format!("{model}-{}", names::slug(&class)), is_taken)
    }

    /// A minimised case as a finding on `model`, under an id that is free.
    fn describe(&self, case: &Case, model: &Model, run: &Run, odds: Odds) -> Finding {
        let (id, model) = (self.new_id(model, run), self.state.name_of(model));
        let (key, reach) = (key_of(run), reach::of_run(case, run));
        Finding {
            case: case_of(&id),
            id,
            key: key.clone(),
            signature: run.signature.clone().unwrap_or_default(),
            place: run.location().map(|location| location.to_string()),
            cause: cause::estimate(case, run, &model),
            runtime: case.runtime.clone(),
            outcome: run.outcome,
            blame: run.blame,
            reach,
            disclosure: disclosure(key, run.blame, reach, NewestRelease::MayHaveIt),
            model,
            other_models: Vec::new(),
            known_as: None,
            steps: case.steps.len(),
            hits: odds.hits,
            runs: odds.runs,
            times_met: 0,
            found_at: self.state.total.seconds,
            frames: run.crash.iter().flat_map(|crash| &crash.frames).take(KEPT_FRAMES).cloned().collect(),
            details: describe::details(case, run),
            advice: Advice::default(),
        }
    }

    /// Adds a finding. An earlier one with its key stays, and takes its case if that asks less of the caller.
    /// One on a user's model gets its advice, if the case that it was minimised from is given.
    fn keep(&mut self, mut case: Case, sample: &Sample, as_met: Option<&Case>) -> Result<Examined> {
        let mut finding = self.describe(&case, &case.model, &sample.run, sample.odds);
        let place = self.finding_with(&finding.key).unwrap_or(self.state.findings.len());
        if let Some(earlier) = self.state.findings.get(place) {
            if earlier.reach <= finding.reach {
                return Ok(Examined::Finding(place));
            }
            let Finding { id, case, times_met, found_at, model, other_models, .. } = earlier.clone();
            finding = Finding { id, case, times_met, found_at, ..finding };
            [model].iter().chain(&other_models).for_each(|model| finding.note_model(model));
        }
        case.expect = sample.run.as_expectation();
        if let Some(as_met) = as_met.filter(|_| matches!(case.model, Model::File(_))) {
            finding.take(Advice::on_crash(self.runner, &case, sample, as_met)?);
        }
        self.record(place, finding, case)
    }

    /// Adds a difference on `model`. Its case is on a part of that, which is written beside it.
    pub(crate) fn keep_difference(&mut self, model: &Model, difference: &Difference) -> Result<Examined> {
        if let Some(place) = self.finding_with(key_of(&difference.run)) {
            return Ok(Examined::Finding(place));
        }
        let mut finding = self.describe(&difference.case, model, &difference.run, Odds { hits: 1, runs: 1 });
        finding.take(Advice::on_difference(self.runner, difference)?);
        let case = reduce::store(difference.case.clone(), &difference.files, &self.folder.join(&finding.case));
        self.record(self.state.findings.len(), finding, case.or_environment()?)
    }

    fn record(&mut self, place: usize, finding: Finding, case: Case) -> Result<Examined> {
        Destination::open(&self.folder.join(&finding.case), true).and_then(|it| it.write(case)).or_environment()?;
        self.state.findings.splice(place..self.state.findings.len().min(place + 1), [finding]);
        self.state.mark_known(&self.settings.baseline);
        let finding @ Finding { id, reach, steps, .. } = &self.state.findings[place];
        if self.settings.public.is_none() || finding.disclosure.may_be_published() {
            let kind = if finding.is_new() { "NEW" } else { "known" };
            self.runner
                .settings()
                .progress
                .say(format!("{kind} finding: {id}, in {steps} steps, with the reach {reach}"));
        }
        Ok(Examined::Finding(place))
    }
}
