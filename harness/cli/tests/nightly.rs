//! What makes `scripts/nightly.sh` green and red.

mod support;

use std::process::Command;

use support::{KNOWN, Scratch, builder, checkout, model_bytes, planted_in, regression, said};

const QUICK: &str = "--no-operators --jobs 1 --seed 1 --stop-at-first";

/// A night with one shard and one regression case.
fn night(scratch: &Scratch, profile: &str) -> Command {
    let mut command = builder(checkout("scripts/nightly.sh"));
    command.envs([("NIGHTLY_PROFILE", profile), ("NIGHTLY_SHARDS", "1"), ("NIGHTLY_SECONDS", "300")]);
    command.env("NIGHTLY_FLAGS", format!("{QUICK} --allow-known {KNOWN}")).env("NIGHTLY_IS_SET_UP", "1");
    command.env("NIGHTLY_CASES", regression("buffer-released")).env("NIGHTLY_DIR", scratch.path("night"));
    command.env("GITHUB_STEP_SUMMARY", scratch.path("summary"));
    command
}

#[track_caller]
fn holds(scratch: &Scratch, name: &str, texts: &[&str]) {
    let whole = std::fs::read_to_string(scratch.path(name)).unwrap();
    texts.iter().for_each(|text| assert!(whole.contains(text), "no {text:?} in {whole}"));
}

#[test]
fn a_known_fault_alone_is_green_on_arm64() {
    let scratch = Scratch::new();
    said(0, night(&scratch, "arm64-asan").env("NIGHTLY_SECONDS", "600"));
    holds(&scratch, "summary", &["## Green", &format!("known as {KNOWN}"), "inputs pruned to"]);
    holds(&scratch, "night/results/junit.xml", &["<skipped message=\"known as", "name=\"buffer-released.ron\""]);
    assert!(scratch.path("night/corpus").read_dir().unwrap().count() > 0);
}

#[test]
fn a_planted_fault_is_red_and_has_a_verified_bundle() {
    let scratch = Scratch::new();
    let mut command = night(&scratch, "host-asan");
    // A bundle looks for a library's dependencies beside it.
    for file in checkout(&format!(".kit/runtimes/{}-asan", std::env::consts::ARCH)).read_dir().unwrap().flatten() {
        std::os::unix::fs::symlink(file.path(), scratch.path("").join(file.file_name())).unwrap();
    }
    command.env("NIGHTLY_RUNTIME", planted_in(&scratch, "crash_on_one_element", std::env::consts::ARCH, "asan"));
    said(1, command.env("NIGHTLY_FLAGS", QUICK).env("NIGHTLY_MODELS", scratch.file("m.tflite", model_bytes(&[3]))));
    holds(&scratch, "summary", &["## Red: a new finding", "NEW: ", ".zip"]);
    holds(&scratch, "night/results/junit.xml", &["<failure message=\"NEW: "]);
    assert_eq!(scratch.path("night/results/shard-1/bundles").read_dir().unwrap().count(), 2);
}

#[test]
fn a_known_fault_that_has_changed_is_red() {
    let scratch = Scratch::new();
    let mut mended = support::read(&regression("buffer-released.fixed"));
    mended.expect = support::read(&regression("buffer-released")).expect;
    said(1, night(&scratch, "host-asan").env("NIGHTLY_CASES", scratch.file("<a>&.ron", mended.to_text().unwrap())));
    holds(&scratch, "summary", &["## Red", "it has changed, and is now: clean"]);
    holds(&scratch, "night/results/junit.xml", &["name=\"&lt;a&gt;&amp;.ron\"><failure"]);
}

#[test]
fn a_night_in_which_nothing_ran_is_red_and_keeps_the_corpus() {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("night/corpus")).unwrap();
    std::fs::copy(checkout("corpora/seeds/dynamic-output.ron"), scratch.path("night/corpus/kept.ron")).unwrap();
    said(3, night(&scratch, "arm64-asan").env("TFLITE_REPRO_KIT", scratch.path("none")));
    holds(&scratch, "summary", &["## Red: something did not run", "NOT RUN doctor", "NOT RUN shard-1"]);
    assert!(scratch.path("night/corpus/kept.ron").exists());
}

#[test]
fn a_shard_that_left_no_result_is_red() {
    let scratch = Scratch::new();
    said(0, night(&scratch, "host-asan").arg("check"));
    said(0, night(&scratch, "host-asan").args(["shard", "1"]));
    said(0, night(&scratch, "host-asan").arg("report"));
    let (summary, _) = said(3, night(&scratch, "host-asan").env("NIGHTLY_SHARDS", "2").arg("report"));
    assert!(summary.contains("NOT RUN shard-2: it left no result"), "{summary}");
}
