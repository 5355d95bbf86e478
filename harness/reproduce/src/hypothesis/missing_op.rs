//! The runtime lacks an operator that the model needs. Only the user's own model can show that.

use triage::Phase;

use super::test::Test;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

fn trials(scene: &Scene) -> Vec<Trial> {
    if !scene.subject.is_users() {
        return Vec::new();
    }
    vec![scene.trial(Phase::Load, "The model is loaded and run as it is.", scene.ready().invoke())]
}
