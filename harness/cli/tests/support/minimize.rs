//! Runs `minimize`.

use std::path::Path;

use case::{Case, Step, StepKind};
use models::Model;
use serde_json::Value;

use super::{Args, Scratch, checkout, json, read, regression, run};

/// Minimises, and checks that the result replays with the original's signature and blame.
pub(crate) fn minimize(case: &Path, profile: &str, more: Args) -> (Value, Case) {
    let scratch = Scratch::new();
    let out = scratch.path("new folder/small.ron");
    let args: Args = &[&"minimize", &case, &"--profile", &profile, &"--out", &out];
    let answer = json(0, &[args, more].concat());
    let (before, after) = (run(1, case, profile, &[]), run(0, &out, profile, &[]));
    assert_eq!((&after["signature"], &after["blame"]), (&before["signature"], &before["blame"]));
    (answer, read(&out))
}

pub(crate) fn kinds(case: &Case) -> Vec<StepKind> {
    case.steps.iter().map(Step::kind).collect()
}

pub(crate) fn check_sixty_steps(profile: &str) {
    let (answer, case) = minimize(&checkout("harness/cli/tests/cases/sixty-steps.ron"), profile, &[]);
    assert_eq!((&answer["steps_before"], &answer["steps_after"]), (&60.into(), &5.into()));
    let expected = read(&regression("model-truncated"));
    assert_eq!((case.steps, case.expect), (expected.steps, expected.expect));
    // With one element there is no broadcast, and other frames.
    assert!(matches!(case.model, Model::Synthetic(model) if model.shape == [1] || model.shape == [2]));
}
