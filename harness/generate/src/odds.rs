//! Judging a candidate when the failure comes only k times in n.

use case::Case;

/// Hits that a candidate needs, so that one lucky run cannot trade the fault for a much rarer one.
const NEEDED: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Odds {
    /// At least 1.
    pub hits: u32,
    pub runs: u32,
}

impl Odds {
    /// Whether `candidate` fails about as often as the case that had these odds. `fails` runs it once.
    pub fn hold_for<E>(self, candidate: &Case, mut fails: impl FnMut() -> Result<bool, E>) -> Result<bool, E> {
        if self.hits == self.runs && !candidate.has_race() {
            return fails();
        }
        // An equally good candidate misses five times the mean wait with a chance below 1%.
        let patience = (5 * self.runs).div_ceil(self.hits);
        let mut hits = 0;
        for run in 1..=2 * patience {
            hits += u32::from(fails()?);
            if hits == NEEDED || (hits == 0 && run == patience) {
                break;
            }
        }
        Ok(hits == NEEDED)
    }
}

impl std::fmt::Display for Odds {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of {}", self.hits, self.runs)
    }
}
