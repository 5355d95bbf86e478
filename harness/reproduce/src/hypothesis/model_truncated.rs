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
    // Where the file ends decides which load faults, and only offsets can tell those apart.
    let half = scene.subject.file_bytes.filter(|_| scene.report.own_library().is_some()).map(|bytes| bytes / 2);
    let ends = [Some((0, "truncated")), half.and_then(|half| Some((half.try_into().ok()?, "cut to half")))];
    ends.into_iter().flatten().flat_map(|(keep, how)| cut_at_each_time(scene, keep, how)).collect()
}

fn cut_at_each_time(scene: &Scene, keep: u32, how: &str) -> [Trial; 4] {
    let trial = |phase, when, steps| scene.trial(phase, &format!("The model's file is {how} {when}."), steps);
    let mapped = Steps::new().map_model(0, Length::Whole);
    [
        trial(Phase::Invoke, "before a run", scene.ready().truncate_model(keep).invoke()),
        trial(Phase::Invoke, "between two runs", scene.ready().invoke().truncate_model(keep).invoke()),
        trial(Phase::Allocate, "before tensors are allocated", scene.created().truncate_model(keep).allocate()),
        trial(Phase::Load, "before the interpreter is made", mapped.truncate_model(keep).create(scene.options)),
    ]
}
