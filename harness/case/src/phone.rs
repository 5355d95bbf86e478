//! What an Android library finds of the phone that it runs on.

use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phone {
    #[serde(default, skip_serializing_if = "is_default")]
    pub cores: Cores,
    /// A block of less than 64 KiB stays readable once it is freed, as with Android's allocator. It then has no guard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_freed_blocks: bool,
    /// The library's allocations of 64 KiB or more fail from this one on, counted from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failing_allocation: Option<std::num::NonZeroU32>,
}

/// What `/proc/cpuinfo` and `/sys/devices/system/cpu` say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cores {
    #[default]
    OfThisMachine,
    /// Six Cortex-A55 and two Cortex-A76.
    OfTwoKinds,
    /// The same, with the two A76 present and offline.
    BigOnesOffline,
}

impl Phone {
    /// Whether a case on it would mean something else on any other runtime. Which stale accesses fault differs among
    /// those anyway.
    pub fn needs_android(self) -> bool {
        self.cores != Cores::OfThisMachine || self.failing_allocation.is_some()
    }
}
