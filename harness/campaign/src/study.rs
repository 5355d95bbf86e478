//! Probes around a minimised case, to learn what the fuzzer should skip.

use std::time::Duration;

use runner::{Execute, Failure, Result, Run, Runner};
use scenario::{Case, Condition, Model, Moment, Port, Probe, ProbeEnding, Site, Step, StepKind, Verdict};

use crate::recognise;

/// For one fault, while a worker waits. With time for fewer than the least, a guess has to do.
const BUDGET: usize = 300;
const LEAST_BUDGET: usize = 48;
const BUDGET_TIME: Duration = Duration::from_secs(30);

/// A step of a case as its run saw it.
pub(crate) fn moment_at<'a>(case: &'a Case, ports: &'a [Port], run: &'a Run, index: usize) -> Moment<'a> {
    let (step, record) = (&case.steps[index], &run.steps[index]);
    let opens_its_runner = |it: &Step| matches!(*it, Step::OpenRunner { runner, .. } if Some(runner) == step.session());
    let (on_runner, verdict) =
        (case.steps.iter().any(opens_its_runner), record.verdict.unwrap_or(Verdict::Unspecified));
    Moment { case, ports, step, facts: &record.facts, verdict, on_runner }
}

/// The step that failed. A fault in the clean-up has no step of its own to skip, so the last one stands for it.
pub(crate) fn failing_moment<'a>(case: &'a Case, ports: &'a [Port], run: &'a Run) -> Moment<'a> {
    moment_at(case, ports, run, run.step.unwrap_or(case.steps.len()) - 1)
}

/// The run of a probe that reached its step, with all before it done.
pub(crate) fn run_probe(runner: &mut Runner, probe: &Probe, limit: Duration) -> Result<Option<Run>> {
    let (case, index) = probe.case();
    let run = match runner.run_within(&case, limit) {
        Ok(run) => run,
        Err(Failure::Interrupted) => return Err(Failure::Interrupted),
        // A stray write can wreck the agent itself. That costs one probe, and must not cost the finding.
        Err(_) => return Ok(None),
    };
    let is_reached =
        run.steps.len() > index && run.steps[..index].iter().all(|it| it.reply == Some(scenario::Reply::Done));
    Ok(is_reached.then_some(run))
}

/// What the probes showed of a fault.
#[derive(Default)]
pub(crate) struct Study {
    /// Empty if no conditions were found inside which most probes fail.
    pub(crate) when: Vec<Vec<Condition>>,
    /// How it failed at its place inside those conditions.
    pub(crate) sites: Vec<Site>,
}

/// `moment` is the failing step of `run`, which took `time`.
pub(crate) fn study(runner: &mut Runner, moment: &Moment, run: &Run, time: Duration) -> Result<Study> {
    let budget = BUDGET.min(BUDGET_TIME.div_duration_f64(time) as usize);
    if budget < LEAST_BUDGET || matches!(moment.verdict, Verdict::Misuse(_)) {
        return Ok(Study::default());
    }
    let (runtime, place) = (runner.runtime().map(|runtime| runtime.to_string()), run.place());
    let is_same_fault =
        |other: &Run| if place.is_some() { other.place() == place } else { other.signature == run.signature };
    let mut seen: Vec<(Probe, Site)> = Vec::new();
    let when = scenario::learn(moment, budget, |probe| {
        Ok(match run_probe(runner, probe, time * 5 + Duration::from_secs(1))? {
            None => ProbeEnding::NotReached,
            Some(other) if !other.outcome.is_fault() => ProbeEnding::NoFault,
            Some(other) if is_same_fault(&other) => {
                seen.extend(recognise::site_of(&other, runtime.as_deref()).map(|site| (probe.clone(), site)));
                ProbeEnding::SameFault
            }
            Some(_) => ProbeEnding::OtherFault,
        })
    })?;
    seen.retain(|(probe, _)| when.iter().any(|conditions| probe.meets(conditions)));
    let mut sites: Vec<Site> = seen.into_iter().map(|(_, site)| site).collect();
    sites.sort();
    sites.dedup();
    Ok(Study { when, sites })
}

/// The conditions that follow from this step alone, unless they would keep a model from its plain use.
pub(crate) fn guess(moment: &Moment) -> Option<Vec<Condition>> {
    // Conditions on a composed model speak of one operator's inputs, and only probes tell which of those matter.
    if matches!(moment.case.model, Model::Composed(_)) && !matches!(moment.verdict, Verdict::Misuse(_)) {
        return None;
    }
    Some(moment.trigger()).filter(|conditions| moment.case.model.is_variant() || !moment.holds_in_plain_use(conditions))
}

/// The conditions under which to skip a variant that crashes in its plainest use, if this one does: the fewest of its
/// edits that make it crash, each with its value, and the element types with which they do.
pub(crate) fn crashing_variant(runner: &mut Runner, model: &Model) -> Result<Option<Vec<Condition>>> {
    let Model::Operator(variant) = model else { return Ok(None) };
    let mut crashes = |variant: &scenario::OperatorModel| {
        Ok(runner.run(&Case::plain_use(&Model::Operator(variant.clone())))?.outcome.is_fault())
    };
    if !model.is_variant() || !crashes(variant)? {
        return Ok(None);
    }
    let mut fewest = variant.clone();
    'shrinking: while fewest.edits.len() > 1 {
        for simpler in fewest.less_varied() {
            if crashes(&simpler)? {
                fewest = simpler;
                continue 'shrinking;
            }
        }
        break;
    }
    let (all, mut elements) = (&fewest.form().elements, Vec::new());
    for &element in all {
        if element == fewest.element || crashes(&scenario::OperatorModel { element, ..fewest.clone() })? {
            elements.push(element);
        }
    }
    let mut conditions = Model::Operator(fewest).named_exactly(StepKind::MapModel);
    if elements.len() < all.len() {
        conditions.push(Condition::Element(elements));
    }
    Ok(Some(conditions))
}
