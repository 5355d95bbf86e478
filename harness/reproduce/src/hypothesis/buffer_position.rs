//! A Java buffer is not rewound, and so has less room than its capacity.

use case::Backing;
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::contradiction::Contradiction;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: None,
    ruled_out_by: &[Contradiction::CapacityDiffers],
    kotlin: Some(Kotlin {
        before: "interpreter.run(input, output) // the last run left both at their ends",
        after: "interpreter.run(input.rewind(), output.rewind())",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    // Only a binding that takes a buffer's capacity for its length can be misled by a position.
    if scene.report.is_crash() || !scene.binding.abilities().copies_by_running {
        return Vec::new();
    }
    let tensor = if scene.report.is_input == Some(true) { scene.subject.input() } else { scene.subject.output() };
    let steps = scene.ready().buffer_for(tensor, Backing::Heap).advanced_by(1).copy(tensor);
    vec![scene.trial(Phase::Copy, "A buffer of the right capacity is not rewound.", steps)]
}
