//! The buffer's memory is released before or during the copy.

use case::Rule;
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::contradiction::Contradiction;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: Some(Rule::BufferReleased),
    ruled_out_by: &[Contradiction::FaultInTensor, Contradiction::FreedByInterpreter],
    kotlin: Some(Kotlin {
        before: "executor.execute { interpreter.run(image.planes[0].buffer, output) }\n\
                image.close() // frees that buffer, perhaps before the run",
        after: "executor.execute { image.use { interpreter.run(it.planes[0].buffer, output) } }",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    let released = |tensor| scene.ready().buffer_for(tensor, scene.backing()).release_buffer().copy(tensor);
    vec![
        scene.trial(
            Phase::Copy,
            "The input buffer is released before it is copied in.",
            released(scene.subject.input()),
        ),
        scene.trial(
            Phase::Copy,
            "The output buffer is released before the result is copied into it.",
            released(scene.subject.output()),
        ),
    ]
}
