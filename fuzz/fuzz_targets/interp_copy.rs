//! Drives the real interpreter with generated sequences of calls. See docs/fuzzing.md.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(
    init: {
        fuzz::hand_over();
        fuzz::start();
    },
    |input: fuzz::Input<'_>| -> Corpus { fuzz::run(input) }
);

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::mutate(data, size, max_size, seed, fuzz::vary)
});
