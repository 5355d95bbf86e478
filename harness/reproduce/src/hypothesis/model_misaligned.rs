//! The model lies at a misaligned address. Only 32-bit Arm is sure to fault on that, and no target runs it.

use case::{Length, Steps};
use triage::Phase;

use super::test::Test;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

fn trials(scene: &Scene) -> Vec<Trial> {
    let steps = Steps::new().map_model(1, Length::Whole).create(scene.options).allocate().invoke();
    vec![scene.trial(Phase::Load, "The model is mapped at an odd offset.", steps)]
}
