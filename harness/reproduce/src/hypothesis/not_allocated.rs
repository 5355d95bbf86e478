//! A tensor is used before it is allocated.

use case::Rule;
use triage::Phase;

use super::test::Test;
use crate::contradiction::Contradiction;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test =
    Test { trials, rule: Some(Rule::NotAllocated), ruled_out_by: &[Contradiction::InputIsNotNull], kotlin: None };

fn trials(scene: &Scene) -> Vec<Trial> {
    let early = |tensor| scene.created().buffer_for(tensor, scene.backing()).copy(tensor);
    let mut trials = vec![
        scene.trial(Phase::Copy, "An input is copied in before tensors are allocated.", early(scene.subject.input())),
        scene.trial(
            Phase::Copy,
            "An output is copied out before tensors are allocated.",
            early(scene.subject.output()),
        ),
    ];
    if !scene.report.is_crash() {
        // Applying XNNPACK allocates, but a resize undoes that.
        let resized = scene.ready().resize(scene.subject.input, &scene.subject.grown_shape());
        trials.extend([
            scene.trial(Phase::Invoke, "The model runs before tensors are allocated.", scene.created().invoke()),
            scene.trial(Phase::Invoke, "The model runs after a resize, with no new allocation.", resized.invoke()),
        ]);
    }
    trials
}
