//! What the fuzzer does differently from an app, for speed. docs/fuzzing.md lists it.

use std::hash::{DefaultHasher, Hash, Hasher};

use scenario::{Case, Model};

// scripts/bench/rows.sh gives the harnesses that it compares with the same flags and options.
exec::fuzzer_defaults!(
    &[c"-entropic=0", c"-use_counters=0"],
    c"malloc_context_size=0:quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1"
);

/// One input in so many takes no shortcut.
const ORDINARY: u64 = 16;

/// Whether this input's interpreters get their operators from our resolver. That is the same on every run.
///
/// A user's library may add operators or a delegate of its own in the ordinary call. A user's model takes so much longer
/// than that call that there is nothing to gain.
pub(crate) fn resolves_operators(input: &[u8], case: &Case, is_users_library: bool) -> bool {
    let mut hash = DefaultHasher::new();
    input.hash(&mut hash);
    !is_users_library && !matches!(case.model, Model::File(_)) && !hash.finish().is_multiple_of(ORDINARY)
}
