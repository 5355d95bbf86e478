//! Replays a case against its expectation.

use case::{Case, Expect, Reply, StepKind};
use common::Result;

use crate::{Execute, Run, Xnnpack};

/// Runs of a case with a race, unless the caller chooses.
const RACE_RUNS: u32 = 10;

/// Several runs of one case, and the one that speaks for them.
pub struct Replay {
    pub run: Run,
    pub as_expected: bool,
    /// Why it shows nothing, though no expectation is broken: a step of it could not be made.
    pub not_run: Option<String>,
    /// The runs that ended as that one did.
    pub hits: u32,
    pub runs: u32,
}

/// An expected fault has to show once. Any other expectation has to hold every time.
pub fn replay(target: &mut dyn Execute, case: &Case, runs: Option<u32>) -> Result<Replay> {
    let runs = runs.unwrap_or(if case.has_race() { RACE_RUNS } else { 1 });
    // The run that settles the question speaks first, and then any fault.
    let weight = |run: &Run| (run.meets(&case.expect) == case.expect.is_fault(), run.outcome.is_fault());
    let ending = |run: &Run| (run.outcome, run.key.clone(), run.step_kind);
    let mut chosen = target.run(case)?;
    let mut endings = vec![ending(&chosen)];
    for _ in 1..runs {
        let run = target.run(case)?;
        endings.push(ending(&run));
        if weight(&run) > weight(&chosen) {
            chosen = run;
        }
    }
    let hits = endings.iter().filter(|other| **other == ending(&chosen)).count() as u32;
    let not_run = not_run(case, &chosen);
    Ok(Replay { as_expected: chosen.meets(&case.expect) && not_run.is_none(), not_run, hits, runs, run: chosen })
}

fn not_run(case: &Case, run: &Run) -> Option<String> {
    if run.outcome.is_fault() || (run.meets(&case.expect) && !matches!(case.expect, Expect::NoFault | Expect::Clean)) {
        return None;
    }
    if case.has_comparison() && run.xnnpack == Xnnpack::Unavailable {
        return Some("this runtime has no XNNPACK to compare".into());
    }
    case.steps.iter().zip(&run.steps).find_map(|(step, record)| match &record.reply {
        // The fuzzer draws calls that its binding may lack, and leaves them out as it does misuse.
        Some(Reply::Unsupported(why)) if case.explore.is_none() || step.kind() == StepKind::Compare => {
            Some(why.to_string())
        }
        _ => None,
    })
}
