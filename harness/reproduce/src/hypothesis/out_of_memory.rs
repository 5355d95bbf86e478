//! One of the library's large allocations fails.

use std::num::NonZeroU32;

use super::test::Test;
use crate::trial::{Scene, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

/// The arenas and XNNPACK's weights are among the first few.
const ALLOCATIONS: u32 = 6;

fn trials(scene: &Scene) -> Vec<Trial> {
    let trial = |number: u32| {
        let about = format!("The library's allocations of 64 KiB or more fail, from number {number} on.");
        Some(scene.on_phone(|phone| phone.failing_allocation = NonZeroU32::new(number))?.plain_trial(&about, 0))
    };
    (1..=ALLOCATIONS).filter_map(trial).collect()
}
