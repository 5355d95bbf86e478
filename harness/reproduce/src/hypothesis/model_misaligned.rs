//! The model lies at a misaligned address. A compiler may rely on the alignment of its numbers, and so some builds fault.

use super::test::Test;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

fn trials(scene: &Scene) -> Vec<Trial> {
    let (in_apk, aligned) = (scene.subject.offset, scene.subject.offset & !3);
    let as_in_apk =
        (in_apk != aligned).then(|| scene.plain_trial("The model is mapped at its offset in the APK.", in_apk));
    // Stores and packers rewrite an APK, so the phone's may differ from this one.
    let others =
        [(1, "The model is mapped at an odd offset."), (2, "The model is mapped 2 bytes off a multiple of 4.")];
    let others = others.into_iter().filter(|(shift, _)| aligned + shift != in_apk);
    as_in_apk.into_iter().chain(others.map(|(shift, about)| scene.plain_trial(about, aligned + shift))).collect()
}
