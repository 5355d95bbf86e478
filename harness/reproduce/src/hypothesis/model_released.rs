//! The model's bytes are freed or unmapped while they are in use.

use case::{Length, Rule, Steps};
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: Some(Rule::ModelReleased),
    ruled_out_by: &[],
    kotlin: Some(Kotlin {
        before: "val interpreter = Interpreter(nativeBlock.asByteBuffer())\n\
                nativeBlock.free() // TFLite does not copy the model",
        after: "val interpreter = Interpreter(nativeBlock.asByteBuffer())\n\
                // After the last run:\n\
                interpreter.close()\n\
                nativeBlock.free()",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    let mapped = Steps::new().map_model(0, Length::Whole);
    vec![
        scene.trial(Phase::Invoke, "The model is unmapped before a run.", scene.ready().unmap_model_bytes().invoke()),
        // Some operators read their constants in the first run alone.
        scene.trial(
            Phase::Invoke,
            "The model is unmapped between two runs.",
            scene.ready().invoke().unmap_model_bytes().invoke(),
        ),
        scene.trial(
            Phase::Allocate,
            "The model is unmapped before tensors are allocated.",
            scene.created().unmap_model_bytes().allocate(),
        ),
        scene.trial(
            Phase::Load,
            "The model is unmapped before the interpreter is made.",
            mapped.unmap_model_bytes().create(scene.options),
        ),
    ]
}
