//! Keeps the fuzzer to what a caller of one reach can do.

use std::sync::LazyLock;

use scenario::protocol::REACH_VARIABLE;
use scenario::{Case, Reach};

/// With no limit, one mutant in so many still keeps to the declared shapes, since faults there matter most.
const DECLARED_EVERY: u32 = 4;

pub(crate) static LIMIT: LazyLock<Reach> = LazyLock::new(|| match std::env::var(REACH_VARIABLE).as_deref() {
    Ok("") | Err(_) => Reach::Any,
    Ok(word) => word.parse().unwrap_or_else(|_| {
        crate::fail(2, format_args!("{REACH_VARIABLE} is values, declared or any, and not {word:?}"))
    }),
});

/// A corpus may come from a run with a wider reach.
pub(crate) fn admits(case: &Case) -> bool {
    *LIMIT == Reach::Any || case.reach(&case.ports()) <= *LIMIT
}

pub(crate) fn confine(mutant: Case, seed: u32) -> Case {
    // The low bits of the seed have chosen the kind of mutation.
    let reach = if (seed >> 8).is_multiple_of(DECLARED_EVERY) { Reach::Declared.min(*LIMIT) } else { *LIMIT };
    if reach == Reach::Any {
        return mutant;
    }
    let ports = mutant.ports();
    mutant.confined(reach, &ports)
}
