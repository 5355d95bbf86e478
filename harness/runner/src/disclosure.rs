//! Whether a fault may be a vulnerability. Bundles, the nightly's uploads and this repository's cases all go by it.
//!
//! The `SECURITY.md` of LiteRT and of TensorFlow count memory corruption as a vulnerability when a production-grade,
//! benign model reaches it. Only the first bad access of a run is seen, so a read may hide a write, and counts too.

use case::{Blame, Check, CrashKey, Reach};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disclosure {
    /// It corrupts no memory, or the fault is the caller's or the binding's.
    Harmless,
    /// Memory corruption that Google's newest release is seen to refuse.
    Fixed,
    /// Memory corruption that needs shapes which the model does not declare. Upstream takes such reports in public,
    /// but another model may declare those shapes, so nothing publishes one unasked.
    BeyondDeclaredUse,
    MayBeVulnerability,
}

/// What is known of Google's newest release.
#[derive(Clone, Copy, PartialEq)]
pub enum NewestRelease {
    MayHaveIt,
    RefusesTheCase,
}

impl Disclosure {
    /// Whether its case and its kernel may stand in a repository, or among a CI's public files.
    pub fn may_be_published(self) -> bool {
        matches!(self, Disclosure::Harmless | Disclosure::Fixed)
    }
}

fn may_corrupt_memory(key: &CrashKey) -> bool {
    match key {
        CrashKey::Fault { kind, .. } => kind.is_stray_access(),
        // The result depends on what the arena held before, and a sanitizer sees no overflow within the arena.
        CrashKey::WrongResult { check, .. } => *check == Check::ReuseDiffers,
        CrashKey::Race => true,
        CrashKey::Timeout { .. } | CrashKey::OutOfMemory { .. } => false,
    }
}

pub fn disclosure(key: &CrashKey, blame: Option<Blame>, reach: Reach, newest: NewestRelease) -> Disclosure {
    if matches!(blame, Some(Blame::Caller | Blame::Binding)) || !may_corrupt_memory(key) {
        Disclosure::Harmless
    } else if newest == NewestRelease::RefusesTheCase {
        Disclosure::Fixed
    } else if reach == Reach::Any {
        Disclosure::BeyondDeclaredUse
    } else {
        Disclosure::MayBeVulnerability
    }
}

#[cfg(test)]
mod tests {
    use case::FaultKind;

    use super::Disclosure::*;
    use super::NewestRelease::*;
    use super::*;

    fn of(kind: FaultKind, blame: Option<Blame>, reach: Reach, newest: NewestRelease) -> Disclosure {
        disclosure(&CrashKey::Fault { kind, frames: Vec::new(), kernel: None, rule: None }, blame, reach, newest)
    }

    #[test]
    fn any_stray_access_of_the_library_is_withheld_until_the_newest_release_refuses_it() {
        for kind in [FaultKind::Read, FaultKind::Write, FaultKind::Access] {
            for blame in [Some(Blame::Runtime), Some(Blame::Model), None] {
                assert_eq!(of(kind, blame, Reach::Declared, MayHaveIt), MayBeVulnerability);
                assert_eq!(of(kind, blame, Reach::Any, MayHaveIt), BeyondDeclaredUse);
                assert_eq!(of(kind, blame, Reach::Values, RefusesTheCase), Fixed);
            }
        }
        assert_eq!(
            [Harmless, Fixed, BeyondDeclaredUse, MayBeVulnerability].map(Disclosure::may_be_published),
            [true, true, false, false]
        );
    }

    #[test]
    fn what_only_stops_the_process_and_a_callers_mistake_are_harmless() {
        for kind in [FaultKind::NullPointer, FaultKind::Arithmetic, FaultKind::Abort] {
            assert_eq!(of(kind, Some(Blame::Runtime), Reach::Values, MayHaveIt), Harmless);
        }
        assert_eq!(of(FaultKind::Write, Some(Blame::Caller), Reach::Values, MayHaveIt), Harmless);
    }
}
