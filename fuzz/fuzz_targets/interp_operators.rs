//! `interp_copy` without variants, for a service that cannot set a variable. See docs/clusterfuzz.md.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_target!(init: fuzz::start(), |input: fuzz::Input<'_>| -> Corpus { fuzz::run(input) });

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::mutate(data, size, max_size, seed, |parent, seed, _| {
        scenario::mutate(parent, seed, scenario::Source::Operators)
    })
});
