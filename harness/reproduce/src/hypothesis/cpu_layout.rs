//! The phone's cores are of two kinds, or partly offline.

use case::Cores;

use super::test::Test;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

fn trials(scene: &Scene) -> Vec<Trial> {
    let trial = |(cores, about)| Some(scene.on_phone(|phone| phone.cores = cores)?.plain_trial(about, 0));
    let layouts = [
        (Cores::OfTwoKinds, "The processor has cores of two kinds."),
        (Cores::BigOnesOffline, "The processor's two big cores are offline."),
    ];
    layouts.into_iter().filter_map(trial).collect()
}
