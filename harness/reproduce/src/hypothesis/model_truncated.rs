//! The model's file is cut short while it is mapped. A file that was short from the start is `model_invalid`'s to try.

use case::{Length, Rule, Steps};
use triage::Phase;

use super::test::{Kotlin, Test};
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test {
    trials,
    rule: Some(Rule::ModelTruncated),
    ruled_out_by: &[],
    kotlin: Some(Kotlin {
        before: "download(url, modelFile) // while an interpreter has that file mapped",
        after: "download(url, temporaryFile)\n\
                temporaryFile.renameTo(modelFile) // the old mapping stays whole",
    }),
};

fn trials(scene: &Scene) -> Vec<Trial> {
    if !scene.report.is_crash() {
        return super::model_invalid::TEST.trials(scene);
    }
    let mapped = Steps::new().map_model(0, Length::Whole);
    vec![
        scene.trial(
            Phase::Invoke,
            "The model's file is truncated before a run.",
            scene.ready().truncate_model().invoke(),
        ),
        scene.trial(
            Phase::Invoke,
            "The model's file is truncated between two runs.",
            scene.ready().invoke().truncate_model().invoke(),
        ),
        scene.trial(
            Phase::Allocate,
            "The model's file is truncated before tensors are allocated.",
            scene.created().truncate_model().allocate(),
        ),
        scene.trial(
            Phase::Load,
            "The model's file is truncated before the interpreter is made.",
            mapped.truncate_model().create(scene.options),
        ),
    ]
}
