//! `cargo fuzz run interp_copy` itself, for a fixed seed and number of inputs.

use crate::support::Scratch;
use crate::support::fuzzer::{check_clean_and_useful, check_finds_the_segv, fuzz};

#[test]
fn by_default_it_runs_clean_and_does_useful_work() {
    check_clean_and_useful(std::env::consts::ARCH, 5000);
}

#[test]
fn with_the_switch_it_finds_the_segv_in_memcpy_from_an_empty_corpus() {
    check_finds_the_segv(std::env::consts::ARCH, "host-asan");
}

#[test]
fn a_misspelt_switch_is_refused() {
    let (clean, log) = fuzz(&Scratch::new(), std::env::consts::ARCH, "no-such-fault", 1);
    assert!(!clean && log.contains("no known fault is called \"no-such-fault\""), "{log}");
}
