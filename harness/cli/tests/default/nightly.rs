//! What makes `scripts/nightly.sh` green and red.

use crate::support::night::{holds, night};
use crate::support::{START, Scratch, checkout, regression, said};

#[test]
fn a_known_fault_that_has_changed_is_red() {
    let scratch = Scratch::new();
    let mut mended = crate::support::read(&regression("buffer-released.fixed"));
    mended.expect = crate::support::read(&regression("buffer-released")).expect;
    said(1, night(&scratch, "host-asan").env("NIGHTLY_CASES", scratch.file("<a>&.ron", mended.to_text().unwrap())));
    holds(&scratch, "summary", &["## Red", "FAILED: regressions", "clean, BUT EXPECTED"]);
    holds(&scratch, "night/results/junit.xml", &["name=\"regressions\"><failure"]);
}

#[test]
fn a_night_in_which_nothing_ran_is_red_and_keeps_the_corpus() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("night/corpus")).unwrap();
    std::fs::copy(checkout("corpora/seeds/dynamic-output.ron"), scratch.path("night/corpus/kept.ron")).unwrap();
    said(3, night(&scratch, "arm64-asan").env("TFLITE_REPRO_KIT", scratch.path("none")));
    holds(&scratch, "summary", &["## Red: something did not run", "NOT RUN: doctor", "NOT RUN: shard-1/boundary"]);
    assert!(scratch.path("night/corpus/kept.ron").exists());
}

#[test]
fn a_shard_that_left_no_result_is_red() {
    let scratch = Scratch::new();
    said(0, night(&scratch, "host-asan").arg("check"));
    said(0, night(&scratch, "host-asan").args(["shard", "1"]));
    said(0, night(&scratch, "host-asan").arg("report"));
    let (summary, _) = said(3, night(&scratch, "host-asan").env("NIGHTLY_SHARDS", "2").arg("report"));
    assert!(summary.contains("NOT RUN: shard-2/boundary"), "{summary}");
}

#[test]
fn a_new_fault_of_a_kernel_is_reported_and_is_not_red() {
    let scratch = Scratch::new();
    let mut command = night(&scratch, "host-asan");
    // The campaign at the boundary leaves out the invoke of this input, and the other runs it.
    let crash = format!("{START}, Invoke(on: 0, with: [[], [-1000000], [1]])");
    let kept = scratch.case("Operator(form: \"SLICE\", element: float32)", &crash);
    std::fs::create_dir_all(scratch.path("night/corpus")).unwrap();
    std::fs::rename(kept, scratch.path("night/corpus/kept.ron")).unwrap();
    said(0, command.envs([("NIGHTLY_FLAGS", "--jobs 1 --seed 1"), ("NIGHTLY_SECONDS", "10")]));
    holds(&scratch, "summary", &["## Green", "passed: shard-1/boundary", "passed: shard-1/kernels"]);
    holds(&scratch, "night/results/shard-1/kernels.status", &["1"]);
}
