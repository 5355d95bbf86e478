//! What a hypothesis's file declares.

use case::Rule;
use serde::Serialize;

use crate::contradiction::Contradiction;
use crate::trial::{Scene, Trial};

/// A few lines of an app with the mistake, and the same lines without it.
#[derive(Clone, Copy, Serialize)]
pub struct Kotlin {
    pub before: &'static str,
    pub after: &'static str,
}

pub(crate) struct Test {
    /// Every way of making the mistake that suits the scene's kind of report, the commonest first.
    pub(super) trials: fn(&Scene) -> Vec<Trial>,
    /// The rule of the contract that the mistake breaks. A crash before that rule is broken has not tried it.
    pub(crate) rule: Option<Rule>,
    /// The facts that rule it out, if a report has one.
    pub(crate) ruled_out_by: &'static [Contradiction],
    pub(super) kotlin: Option<Kotlin>,
}

impl Test {
    /// The trials that fail in the report's phase, or else the commonest one. Offsets can tell them apart with no phase.
    pub(crate) fn trials(&self, scene: &Scene) -> Vec<Trial> {
        let phase = scene.phase_of_call();
        let mut trials = (self.trials)(scene);
        if trials.iter().any(|trial| Some(trial.phase) == phase) {
            trials.retain(|trial| Some(trial.phase) == phase);
        } else if scene.report.is_crash() && (phase.is_some() || scene.report.own_library().is_none()) {
            trials.truncate(1);
        }
        trials
    }
}
