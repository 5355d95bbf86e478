//! Turns the input that stopped a worker into a minimised finding, and into something for the workers to skip.

use std::path::Path;
use std::time::Duration;

use runner::files::{Destination, Reader};
use runner::minimise::{Minimiser, STEADY_RUNS};
use runner::{Classify, Execute, Result, Run, Runner, describe};
use scenario::{Case, KnownFault, Model, Moment, Port, Skip, Step, StepKind, Verdict};

use crate::state::{Finding, Folder, INVALID, State, case_of};

/// For one minimisation, during which a worker waits.
const BUDGET: usize = 400;
const BUDGET_TIME: Duration = Duration::from_secs(60);

fn subject(case: &Case) -> String {
    match &case.model {
        Model::Operator(model) => model.form().name.into(),
        Model::Synthetic(model) => format!("{:?}", model.graph),
        Model::File(file) => format!("model-{:.8}", file.sha256),
    }
}

fn new_id(case: &Case, run: &Run, state: &State, listed: &[KnownFault]) -> String {
    let crash = run.crash.as_ref().filter(|_| run.blame.is_some());
    let class = crash.map_or(run.outcome.to_string(), |crash| crash.class.to_string().replace("heap-buffer-", ""));
    let stem = format!("{}-{class}", subject(case)).to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let is_free = |id: &String| state.findings.iter().all(|it| it.id != *id) && listed.iter().all(|it| it.id != *id);
    [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}"))).find(is_free).unwrap_or(stem)
}

/// Deals with one artifact. It is removed only after what came of it has been saved.
pub(crate) fn take(folder: &Folder, state: &mut State, runner: &mut Runner, artifact: &Path) -> Result<()> {
    let name = artifact.file_name().unwrap_or_default().to_string_lossy().into_owned();
    // An input of the corpus that fails would stop every worker as it starts.
    let _ = std::fs::remove_file(folder.join("corpus").join(name.rsplit('-').next().unwrap_or(&name)));
    runner.learnt = state.learnt();
    let is_settled = match Reader::default().read(artifact) {
        Ok(case) => examine(folder, state, runner, case)?,
        // A worker was killed while it wrote the file, or the model has gone.
        Err(_) => false,
    };
    let kept = format!("unreproduced/{name}");
    state.unreproduced.extend((!is_settled && !state.unreproduced.contains(&kept)).then(|| kept.clone()));
    let finish = || {
        folder.save(state)?;
        anyhow::Ok(if is_settled {
            std::fs::remove_file(artifact)
        } else {
            std::fs::rename(artifact, folder.join(&kept))
        }?)
    };
    finish().or_environment()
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

/// False if the case shows no fault.
fn examine(folder: &Folder, state: &mut State, runner: &mut Runner, original: Case) -> Result<bool> {
    if let Some(model) = invalid_variant(runner, &original.model)? {
        let conditions = model.conditions(StepKind::MapModel);
        state.invalid_variants.extend((!state.invalid_variants.contains(&conditions)).then_some(conditions));
        return Ok(true);
    }
    let run = runner.run(&original)?;
    let skipped =
        |it: &&mut Finding| run.steps.iter().any(|step| step.skipped == Some(Skip::KnownFault(it.id.clone())));
    if let Some(finding) = state.findings.iter_mut().find(skipped).filter(|_| !run.outcome.is_fault()) {
        finding.times_met += 1;
        return Ok(true);
    }
    if run.steps.iter().any(|step| step.skipped == Some(Skip::KnownFault(INVALID.into()))) {
        return Ok(true);
    }
    let original = runner.adopt(&original);
    let (listed, progress) = (runner.known_faults(), runner.settings().progress.clone());
    let of_every_runtime = (runner.settings().known_faults)();
    let mut minimiser = Minimiser { target: runner, counts: &|run| run.outcome.is_fault() };
    let Some(first) = minimiser.sample(&original, 2, None)? else { return Ok(false) };
    let budget = BUDGET.min(BUDGET_TIME.div_duration_f64(first.slowest) as usize);
    let mut case = minimiser.shrink(&original, &first, budget, |_| ())?.case;
    let Some(last) = minimiser.sample(&case, STEADY_RUNS, Some(&first.identity))? else { return Ok(false) };
    let run = &last.run;
    let is_here = |place: &Option<String>| place.as_ref().is_some_and(|place| run.is_at(place));
    case.expect = run.as_expectation();

    // A fault in the clean-up has no step of its own to skip, so the last one goes.
    let index = run.step.unwrap_or(case.steps.len()) - 1;
    let (step, record, ports) = (&case.steps[index], &run.steps[index], ports_of(&case, &original));
    let on_runner =
        case.steps.iter().any(|it| matches!(*it, Step::OpenRunner { runner, .. } if Some(runner) == step.session()));
    let verdict = record.verdict.unwrap_or(Verdict::Unspecified);
    let moment = Moment { case: &case, ports: &ports, step, facts: &record.facts, verdict, on_runner };
    let near = listed.iter().find(|it| it.is_near(&moment));
    let known = near.or(listed.iter().find(|it| is_here(&it.place)));
    // Conditions that someone has written for a fault are narrower than any that follow from one case.
    let when = near.map_or_else(|| vec![moment.trigger()], |fault| fault.when.clone());

    // A hang or a lack of memory has no frames to tell it by.
    let signature = match run.blame {
        Some(_) => last.identity.signature.clone(),
        None => format!("{} {}", last.identity.signature, subject(&case)),
    };
    let is_same = |it: &&mut Finding| it.signature == signature || is_here(&it.place);
    if let Some(finding) = state.findings.iter_mut().find(is_same) {
        let mut fault = finding.as_fault();
        when.into_iter().for_each(|trigger| _ = fault.widen(trigger));
        (finding.when, finding.times_met) = (fault.when, finding.times_met + 1);
        return Ok(true);
    }
    let id = new_id(&case, run, state, of_every_runtime);
    let finding = Finding {
        case: case_of(&id),
        outcome: run.outcome,
        blame: run.blame,
        known: known.is_some(),
        known_as: known.map(|fault| fault.id.clone()),
        steps: case.steps.len(),
        hits: last.odds.hits,
        runs: last.odds.runs,
        times_met: 1,
        found_at: state.total.seconds,
        frames: run.crash.iter().flat_map(|crash| &crash.frames).take(16).cloned().collect(),
        details: describe::details(&case, run),
        when,
        id,
        signature,
        runtime: case.runtime.clone(),
        place: run.place().map(|place| place.to_string()),
    };
    progress.say(format!(
        "{} finding: {}, in {} steps",
        if finding.known { "known" } else { "NEW" },
        finding.id,
        finding.steps
    ));
    Destination::open(&folder.join(&finding.case), true).and_then(|it| it.write(case)).or_environment()?;
    state.findings.push(finding);
    Ok(true)
}

/// Only a case that explores knows the shapes of a user's model.
fn ports_of(case: &Case, original: &Case) -> Vec<Port> {
    if matches!(case.model, Model::File(_)) { original.ports() } else { case.ports() }
}
