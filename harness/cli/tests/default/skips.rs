//! `skips`, and `attend`, which takes `cargo fuzz run` past the listed faults.

use std::process::Command;

use scenario::{Expect, Explore, KnownFaults};
use serde_json::json;

use crate::support::{KNOWN, Scratch, checkout, json, planted_in, program, read, regression, said};

/// A checkout whose list has one entry, with these conditions.
fn checkout_with(scratch: &Scratch, when: &str) -> std::path::PathBuf {
    let case = "batch-matmul-adjoint-overflow";
    for folder in ["fuzz", "corpora/regressions"] {
        std::fs::create_dir_all(scratch.path(folder)).unwrap();
    }
    std::fs::copy(regression(case), scratch.path(&format!("corpora/regressions/{case}.ron"))).unwrap();
    let entry = format!(
        r#"(id: "low-rank", about: "", cases: ["{case}"], runtimes: ["current"], when: [{when}],
            place: "tensorflow/lite/kernels/batch_matmul.cc:InitializeTemporaries")"#
    );
    scratch.file("fuzz/known-faults.ron", format!("(version: 1, faults: [{entry}])"));
    scratch.path("")
}

#[test]
fn a_condition_that_is_too_wide_is_named_and_can_be_learnt_anew() {
    let scratch = Scratch::new();
    let into = checkout_with(&scratch, r#"[Model("BATCH_MATMUL.adjoint"), Step([allocate]), Rank(1, 3, 5)]"#);
    assert_eq!(json(1, &[&"skips", &"--into", &into])["lists"][0]["narrow"], false);
    assert_eq!(json(0, &[&"skips", &"--into", &into, &"--relearn"])["lists"][0]["narrow"], true);
    let list = KnownFaults::from_bytes(&std::fs::read(into.join("fuzz/known-faults.ron")).unwrap()).unwrap();
    assert_eq!(json!(list.faults[0].reach), "any");
}

/// As `cargo fuzz run` starts it, on the corpus in the scratch folder.
fn attend(scratch: &Scratch, runtime: impl AsRef<std::ffi::OsStr>, reach: &str, runs: u32) -> Command {
    std::fs::create_dir_all(scratch.path("corpus")).unwrap();
    let mut command = program();
    command.env("TFLITE_REPRO_RUNTIME", &runtime).env("TFLITE_REPRO_OPERATORS", "0");
    command.env("TFLITE_REPRO_REACH", reach).env("TMPDIR", env!("CARGO_TARGET_TMPDIR"));
    command.args(["attend", "--runtime"]).arg(runtime);
    command
        .arg(checkout(&format!(".kit/fuzzers/{}-interp_copy", std::env::consts::ARCH)))
        .current_dir(scratch.path(""));
    command.args(["--", "corpus", "-seed=1", "-print_funcs=0", &format!("-runs={runs}")]);
    command
}

#[test]
fn an_attended_fuzzer_goes_on_past_a_listed_fault() {
    let scratch = Scratch::new();
    let (_, log) = said(0, attend(&scratch, "current", "declared", 5000).env("TFLITE_REPRO_ALLOW_KNOWN", KNOWN));
    assert!(log.contains("known finding: ") && log.contains("Done 5000 runs"), "{log}");
}

#[test]
fn a_listed_fault_in_the_corpus_does_not_stop_it() {
    let (scratch, mut case) = (Scratch::new(), read(&regression("conv-no-channels")));
    let mut command = attend(&scratch, "current", "any", 2);
    (case.explore, case.expect) = (Some(Explore { allow: vec!["all".into()], ..Explore::default() }), Expect::NoFault);
    scratch.file("corpus/given", case.recorded_on(Some("current".into())).to_artifact().unwrap());
    let (_, log) = said(0, &mut command);
    assert!(log.contains("known finding: "), "{log}");
}

#[test]
fn an_attended_fuzzer_stops_for_a_planted_fault_and_keeps_its_case() {
    let scratch = Scratch::new();
    let library = planted_in(&scratch, "crash_on_one_element", std::env::consts::ARCH, "asan");
    let (_, log) = said(1, &mut attend(&scratch, &library, "declared", 100_000));
    let case = log.split_once("Its minimised case is ").unwrap_or_else(|| panic!("{log}")).1.lines().next().unwrap();
    assert!(read(case.as_ref()).expect.is_fault());
}

#[test]
fn a_fuzzer_whose_memory_is_damaged_starts_afresh() {
    let scratch = Scratch::new();
    let library = planted_in(&scratch, "damage_once", std::env::consts::ARCH, "asan");
    let (_, log) = said(0, &mut attend(&scratch, &library, "declared", 2000));
    assert_eq!([log.matches("runs clean on its own").count(), log.matches("interp_copy: running on").count()], [1, 2]);
}
