//! `cargo fuzz run interp_copy` itself, for a fixed seed and number of inputs.

use std::path::Path;
use std::process::Command;

use scenario::{Case, Model};

use crate::support::fuzzer::{check_clean_and_useful, check_finds_the_segv, figure, fuzz, fuzz_with};
use crate::support::{Scratch, checkout, said};

#[test]
fn on_the_plain_graphs_it_runs_clean_and_does_useful_work() {
    check_clean_and_useful(std::env::consts::ARCH, 5000);
}

#[test]
fn as_typed_it_explores_operator_models_and_composed_ones_and_stops_only_for_news() {
    let scratch = Scratch::new();
    let (clean, log) = fuzz_with(&scratch, std::env::consts::ARCH, &[], 1000);
    assert!(log.contains(if clean { "interp_copy: nothing new" } else { "NEW finding: " }), "{log}");
    assert!(!clean || figure(&log, "% known faults") < 5.0, "{log}");
    let inputs = scratch.path("corpus").read_dir().unwrap().map(|it| std::fs::read(it.unwrap().path()).unwrap());
    let models: Vec<Model> = inputs.filter_map(|bytes| Some(Case::from_bytes(&bytes).ok()?.model)).collect();
    assert!(models.iter().any(|model| matches!(model, Model::Operator(_))), "{log}");
    assert!(models.iter().any(|model| matches!(model, Model::Composed(_))), "{log}");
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

#[test]
fn the_variable_chooses_the_runtime_and_a_replay_takes_that_of_its_file() {
    let log = |status, runtime: &str, argument: &Path| {
        let mut fuzzer = Command::new(checkout(&format!(".kit/fuzzers/{}-interp_copy", std::env::consts::ARCH)));
        said(status, fuzzer.env("TFLITE_REPRO_RUNTIME", runtime).arg("-runs=1").arg(argument)).1
    };
    let (scratch, old) = (Scratch::new(), checkout("corpora/seeds/dynamic-output.ron"));
    let (empty, library) =
        (scratch.path(""), format!(".kit/runtimes/{}-asan/libtensorflowlite_c.so", std::env::consts::ARCH));
    // The number of counters tells which library was really loaded.
    let counters = |log: String| figure(&log, " inline 8-bit counters");
    let (of_current, of_old) = (counters(log(0, "", &empty)), counters(log(0, "2.14", &empty)));
    assert!(of_current > of_old);
    assert_eq!(counters(log(0, "", &old)), of_old);
    assert_eq!(counters(log(0, "current", &old)), of_current);
    assert_eq!(counters(log(0, checkout(&library).to_str().unwrap(), &empty)), of_old);
    assert!(log(2, "2.15", &empty).contains("one of: 2.14, current"));
}
