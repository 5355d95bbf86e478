//! The bytes are not a whole TFLite model.

use case::{Length, Steps};
use triage::Phase;

use super::test::Test;
use crate::trial::{Scene, Shows, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

fn trials(scene: &Scene) -> Vec<Trial> {
    let load = |length| Steps::new().map_model(0, length).create(scene.options).allocate().invoke();
    if scene.report.is_crash() {
        return vec![scene.trial(Phase::Load, "The model is mapped short.", load(Length::Minus(64)))];
    }
    if scene.subject.is_users() {
        return vec![scene.trial(Phase::Load, "The model is loaded and run as it is.", load(Length::Whole))];
    }
    // Any bytes that are no model get this refusal, so it does not show what is wrong with the app's.
    let trial = scene.trial(Phase::Load, "The bytes are not a whole model.", load(Length::Bytes(130)));
    vec![Trial { shows: Shows::Symptom, ..trial }]
}
