//! Runs `cargo fuzz run interp_copy`, and has the checks that each architecture gets.

use case::Case;
use models::Model;

use super::{Scratch, builder, count, json, run};

/// Whether the fuzzer ended cleanly, and its log. `allow` lifts a guard.
pub(crate) fn fuzz(scratch: &Scratch, arch: &str, allow: &str, runs: u32) -> (bool, String) {
    std::fs::create_dir_all(scratch.path("corpus")).unwrap();
    let mut command = builder("cargo");
    command.env("TFLITE_REPRO_ALLOW_KNOWN", allow);
    command
        .args(["fuzz", "run", "--target", &format!("{arch}-unknown-linux-gnu"), "interp_copy"])
        .arg(scratch.path("corpus"));
    command.args(["--", "-seed=1", &format!("-runs={runs}"), "-print_funcs=0"]);
    let output = command.arg(format!("-exact_artifact_path={}", scratch.path("artifact").display())).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The number that stands just before `label`.
pub(crate) fn figure(log: &str, label: &str) -> f64 {
    let before = log.split_once(label).unwrap_or_else(|| panic!("no {label:?} in:\n{log}")).0;
    before.rsplit([' ', '(']).next().unwrap().parse().unwrap()
}

pub(crate) fn check_clean_and_useful(arch: &str, runs: u32) {
    let scratch = Scratch::new();
    let (clean, log) = fuzz(&scratch, arch, "", runs);
    assert!(clean, "{log}");
    assert!(figure(&log, " inline 8-bit counters") > 50_000.0, "no coverage from inside TFLite:\n{log}");
    assert!(figure(&log, "% with a successful invoke") >= 50.0, "{log}");
    assert!(figure(&log, "% known faults") < 5.0, "{log}");
    assert!(figure(&log, " output values checked") > 0.0, "{log}");
    let inputs = scratch.path("corpus").read_dir().unwrap().map(|it| std::fs::read(it.unwrap().path()).unwrap());
    let cases: Vec<Case> = inputs.filter_map(|bytes| Case::from_bytes(&bytes).ok()).collect();
    assert!(cases.iter().any(|case| matches!(case.model, Model::Composed(_)) && case.uses_xnnpack()), "{log}");
}

pub(crate) fn check_finds_the_segv(arch: &str, profile: &str) {
    let scratch = Scratch::new();
    let (clean, log) = fuzz(&scratch, arch, "tflitec-copy-unallocated", 5000);
    assert!(!clean && log.contains("AddressSanitizer: SEGV"), "{log}");
    let result = run(1, &scratch.path("artifact"), profile, &[]);
    assert_eq!(
        [&result["signal"], &result["frames"][0]["function"], &result["blame"]],
        ["SIGSEGV", "memcpy", "binding"]
    );
    let answer = json(0, &[&"minimize", &scratch.path("artifact"), &"--out", &scratch.path("case.ron")]);
    assert!(count(&answer["steps_after"]) <= 8, "{answer}");
}
