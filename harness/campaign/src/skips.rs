//! Tests the conditions of known faults on the real library: most of what they skip must really fail.

use std::time::Duration;

use runner::{Execute, Result, Run, Runner};
use scenario::{Case, Condition, Explore, KnownFault, Probe, Source};
use serde::Serialize;

use crate::study::{moment_at, run_probe};

/// A list that is clearly narrow after the first few samples is taken as such. Any other gets them all.
const FIRST_SAMPLES: u32 = 10;
const MOST_SAMPLES: u32 = 50;
/// A sample counts only if it reaches the step that is skipped, so more are drawn.
const MOST_DRAWS: u64 = 150;
const LIMIT: Duration = Duration::from_secs(5);

/// Of the samples that a list of conditions would have skipped, how many failed.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Share {
    pub samples: u32,
    pub failed: u32,
}

impl Share {
    /// At least half failed.
    pub fn is_narrow(self) -> bool {
        self.samples > 0 && self.failed * 2 >= self.samples
    }

    /// So many failed that other samples would hardly say otherwise.
    pub(crate) fn is_clearly_narrow(self) -> bool {
        self.samples > 0 && self.failed * 10 >= self.samples * 7
    }
}

/// Draws steps for which a list of conditions holds, and runs them.
pub struct Sampler<'a> {
    pub runner: &'a mut Runner,
    pub seed: u32,
}

impl Sampler<'_> {
    /// `examples` are cases of the fault. They are needed only for conditions on a binding's calls, which no plain use of a
    /// model meets.
    pub fn share(&mut self, conditions: &[Condition], examples: &[Case]) -> Result<Share> {
        let is_of_binding = conditions.iter().any(|condition| matches!(condition, Condition::Binding(_)));
        let (mut share, mut misses) = (Share::default(), 0);
        for draw in 0..MOST_DRAWS {
            let seed = u64::from(self.seed) * MOST_DRAWS + draw;
            let run = if is_of_binding {
                self.run_mutant(conditions, examples, seed)?
            } else if let Some(probe) = Probe::inside(conditions, seed) {
                run_probe(self.runner, &probe, LIMIT)?
            } else {
                // Each search that finds nothing is a long one.
                misses += 1;
                None
            };
            if let Some(run) = run {
                share.samples += 1;
                share.failed += u32::from(run.outcome.is_fault());
            }
            let is_settled = share.samples == FIRST_SAMPLES && share.failed + 1 >= FIRST_SAMPLES;
            if is_settled || share.samples == MOST_SAMPLES || misses > share.samples + 3 {
                break;
            }
        }
        Ok(share)
    }

    /// The run of one of the fuzzer's variations of an example, if the conditions held at one of its steps.
    fn run_mutant(&mut self, conditions: &[Condition], examples: &[Case], seed: u64) -> Result<Option<Run>> {
        let Some(example) = examples.iter().cycle().nth(seed as usize % examples.len().max(1)) else { return Ok(None) };
        let mut case = scenario::mutate(Some(example.clone()), seed as u32, Source::Graphs);
        case.explore = Some(Explore { allow: vec!["all".into()], ..Explore::default() });
        let (run, ports) = (self.runner.run_within(&case, LIMIT)?, case.ports());
        let held = |index: usize| {
            run.steps[index].verdict.is_some() && moment_at(&case, &ports, &run, index).holds_all(conditions)
        };
        Ok((0..case.steps.len().min(run.steps.len())).any(held).then_some(run))
    }

    /// The share of each of a fault's lists, in their order.
    pub fn shares(&mut self, fault: &KnownFault, examples: &[Case]) -> Result<Vec<Share>> {
        fault.when.iter().map(|conditions| self.share(conditions, examples)).collect()
    }
}
