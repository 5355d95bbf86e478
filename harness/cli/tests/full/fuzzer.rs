//! `cargo fuzz run` on aarch64, and its other targets.

use crate::support::fuzzer::{check_clean_and_useful, check_finds_the_segv, figure};
use crate::support::{Scratch, builder};

#[test]
fn by_default_it_runs_clean_and_does_useful_work() {
    check_clean_and_useful("aarch64", 500);
}

#[test]
fn with_the_switch_it_finds_the_segv_in_memcpy_from_an_empty_corpus() {
    check_finds_the_segv("aarch64", "arm64-asan");
}

#[test]
fn model_load_runs_clean_on_a_users_model() {
    let scratch = Scratch::new();

    scratch.file("model.tflite", crate::support::model_bytes(&[5]));
    let mut command = builder("cargo");
    command.args(["fuzz", "run", "model_load"]).arg(scratch.path("corpus")).args(["--", "-seed=1", "-runs=1500"]);
    std::fs::create_dir(scratch.path("corpus")).unwrap();
    let output = command.env("TFLITE_REPRO_MODELS", scratch.path("")).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    assert!((20.0..95.0).contains(&figure(&log, "% with a successful invoke")), "{log}");
}
