//! Turns a case that fails into a minimised finding, or counts it as a repeat of one.

use std::time::Duration;

use case::baseline::Sighting;
use case::{Case, CrashKey};
use common::files::Destination;
use common::{Classify, Result};
use models::Model;
use runner::disclosure::{NewestRelease, disclosure};
use runner::minimise::{Minimiser, STEADY_RUNS, Sample};
use runner::{Execute, Run, Runner, describe, reach};

use crate::folder::Folder;
use crate::repeats::{Likeness, Repeats};
use crate::state::{Finding, State, case_of};
use crate::{Settings, cause, names};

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
}

fn key_of(run: &Run) -> &CrashKey {
    run.key.as_ref().expect("a run with a fault has a key")
}

impl Examiner<'_> {
    fn minimiser(&mut self) -> Minimiser<'_> {
        Minimiser { target: self.runner, counts: &|run| run.outcome.is_fault() }
    }

    pub(crate) fn finding_with(&self, key: &CrashKey) -> Option<usize> {
        self.state.findings.iter().position(|finding| finding.key == *key)
    }

    /// Counts one more crash of what has been examined.
    pub(crate) fn count(&mut self, examined: Examined, model: &Model) {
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
                self.repeats.charge(model, Some(&finding.model), is_exhaustion);
            }
            Examined::InvalidVariant => {
                self.state.invalid_variants += 1;
                self.repeats.charge(model, None, false);
            }
            Examined::NoFault => self.repeats.charge(model, None, false),
        }
    }

    pub(crate) fn examine(&mut self, original: &Case) -> Result<Examined> {
        if original.model.is_variant() && self.runner.run(&Case::plain_use(&original.model))?.outcome.is_fault() {
            return Ok(Examined::InvalidVariant);
        }
        let original = self.runner.adopt(original);
        let Some(first) = self.minimiser().sample(&original, 1, None)? else { return Ok(Examined::NoFault) };
        let key = key_of(&first.run);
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
        let case = self.minimiser().shrink(original, first, budget, |_| ())?.case;
        let last = match self.minimiser().sample(&case, STEADY_RUNS, Some(&first.identity))? {
            Some(last) => last,
            // The crash is real, though luck has misled the search.
            None => return self.keep(runner::minimise::as_executed(original, run), first),
        };
        // A variant may run clean in its plainest use, or be refused there, and still be no valid model.
        let is_mismatched = matches!(&case.model, Model::Operator(variant) if variant.has_mismatched_parts());
        if is_mismatched || (case.model.is_variant() && self.runner.is_unsound(&case.model)?) {
            return Ok(Examined::InvalidVariant);
        }
        self.keep(case, &last)
    }

    fn new_id(&self, case: &Case, run: &Run) -> String {
        let crash = run.crash.as_ref().filter(|_| run.blame.is_some());
        let class = crash.map_or(run.outcome.to_string(), |crash| crash.class.to_string().replace("heap-buffer-", ""));
        let name = self.state.name_of(&case.model);
        let model = if matches!(case.model, Model::File(_)) { names::slug_of_file(&name) } else { names::slug(&name) };
        let is_taken = |id: &str| self.state.findings.iter().any(|finding| finding.id == id);
        names::free_id(&format!("{model}-{}", names::slug(&class)), is_taken)
    }

    /// A minimised case as a finding, under an id that is free.
    fn describe(&self, case: &Case, sample: &Sample) -> Finding {
        let (run, model, id) = (&sample.run, self.state.name_of(&case.model), self.new_id(case, &sample.run));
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
            hits: sample.odds.hits,
            runs: sample.odds.runs,
            times_met: 0,
            found_at: self.state.total.seconds,
            frames: run.crash.iter().flat_map(|crash| &crash.frames).take(KEPT_FRAMES).cloned().collect(),
            details: describe::details(case, run),
        }
    }

    /// Adds a finding. An earlier one with its key stays, and takes its case if that asks less of the caller.
    fn keep(&mut self, mut case: Case, sample: &Sample) -> Result<Examined> {
        let mut finding = self.describe(&case, sample);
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
