//! Replays a case against its expectation.

use scenario::Case;

use crate::{Execute, Result, Run};

/// Runs of a case with a race, unless the caller chooses.
const RACE_RUNS: u32 = 10;

/// Several runs of one case, and the one that speaks for them.
pub struct Replay {
    pub run: Run,
    pub as_expected: bool,
    /// The runs that ended as that one did.
    pub hits: u32,
    pub runs: u32,
}

/// An expected fault has to show once. Any other expectation has to hold every time.
pub fn replay(target: &mut dyn Execute, case: &Case, runs: Option<u32>) -> Result<Replay> {
    let runs = runs.unwrap_or(if case.has_race() { RACE_RUNS } else { 1 });
    // The run that settles the question speaks first, and then any fault.
    let weight = |run: &Run| (run.meets(&case.expect) == case.expect.is_fault(), run.outcome.is_fault());
    let ending = |run: &Run| (run.outcome, run.signature.clone());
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
    Ok(Replay { as_expected: chosen.meets(&case.expect), hits, runs, run: chosen })
}
