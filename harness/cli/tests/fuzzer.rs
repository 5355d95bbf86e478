//! `cargo fuzz run interp_copy` itself, for a fixed seed and number of inputs.

mod support;

use support::{Scratch, builder, json, run};

const TARGETS: [(&str, &str); 2] = [(std::env::consts::ARCH, "host-asan"), ("aarch64", "arm64-asan")];

/// Whether the fuzzer ended cleanly, and its log.
fn fuzz(scratch: &Scratch, arch: &str, allow: &str, runs: u32) -> (bool, String) {
    std::fs::create_dir(scratch.path("corpus")).unwrap();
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
fn figure(log: &str, label: &str) -> f64 {
    let before = log.split_once(label).unwrap_or_else(|| panic!("no {label:?} in:\n{log}")).0;
    before.rsplit([' ', '(']).next().unwrap().parse().unwrap()
}

#[test]
fn by_default_it_runs_clean_and_does_useful_work() {
    for ((arch, _), runs) in TARGETS.into_iter().zip([5000, 500]) {
        let (clean, log) = fuzz(&Scratch::new(), arch, "", runs);
        assert!(clean, "{log}");
        assert!(figure(&log, " inline 8-bit counters") > 50_000.0, "no coverage from inside TFLite:\n{log}");
        assert!(figure(&log, "% with a successful invoke") >= 50.0, "{log}");
        assert!(figure(&log, "% known faults") < 5.0, "{log}");
        assert!(figure(&log, " output values checked") > 0.0, "{log}");
    }
}

#[test]
fn with_the_switch_it_finds_the_segv_in_memcpy_from_an_empty_corpus() {
    for (arch, profile) in TARGETS {
        let scratch = Scratch::new();
        let (clean, log) = fuzz(&scratch, arch, "tflitec-copy-unallocated", 5000);
        assert!(!clean && log.contains("AddressSanitizer: SEGV"), "{log}");
        let result = run(1, &scratch.path("artifact"), profile, &[]);
        assert_eq!(
            [&result["signal"], &result["frames"][0]["function"], &result["blame"]],
            ["SIGSEGV", "memcpy", "binding"]
        );
        let answer = json(0, &[&"minimize", &scratch.path("artifact"), &"--out", &scratch.path("case.ron")]);
        assert!(answer["steps_after"].as_u64() <= Some(8), "{answer}");
    }
}

#[test]
fn a_misspelt_switch_is_refused() {
    let (clean, log) = fuzz(&Scratch::new(), std::env::consts::ARCH, "no-such-fault", 1);
    assert!(!clean && log.contains("no known fault is called \"no-such-fault\""), "{log}");
}

#[test]
fn model_load_runs_clean_on_a_users_model() {
    let scratch = Scratch::new();
    scratch.file("pointer.tflite", "version https://git-lfs.github.com/spec/v1");
    scratch.file("model.tflite", support::model_bytes(&[5]));
    let mut command = builder("cargo");
    command.args(["fuzz", "run", "model_load"]).arg(scratch.path("corpus")).args(["--", "-seed=1", "-runs=1500"]);
    std::fs::create_dir(scratch.path("corpus")).unwrap();
    let output = command.env("TFLITE_REPRO_MODELS", scratch.path("")).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.contains("pointer.tflite. It is a Git LFS pointer"), "{log}");
    assert!((20.0..95.0).contains(&figure(&log, "% with a successful invoke")), "{log}");
}
