//! The shell steps of `action.yml`, and so `scripts/ci.sh`, in a repository of an app's own.

use std::process::Command;

use case::Case;
use serde_json::Value;

use crate::support::night::holds;
use crate::support::{Scratch, checkout, json, model_bytes, said};

/// Its kernel crashes at the model's own shapes, for lack of a quantisation.
fn crashing_model() -> Vec<u8> {
    let edits = "[SetQuantisation(tensors: OfModelType, to: absent)]";
    let model = format!(r#"Operator(form: "SQUARED_DIFFERENCE", element: int8, edits: {edits})"#);
    let case = format!("(version: 1, binding: c, model: {model}, steps: [MapModel(model: 0)])");
    Case::from_bytes(case.as_bytes()).unwrap().model.to_bytes().unwrap()
}

/// Runs each shell step as GitHub would, and gives the last one's log.
fn run_action(status: i32, repository: &Scratch, runner: &Scratch, models: &str, baseline: &str) -> String {
    let action = std::fs::read_to_string(checkout("action.yml")).unwrap();
    let steps: Vec<&str> = action.lines().filter_map(|line| line.trim().strip_prefix("run: ")).collect();
    let step = |status, script: &str| {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(repository.path(""));
        bash.envs([("MODELS", models), ("BASELINE", baseline), ("REACH", "values"), ("TIME", "2"), ("RESULTS", "out")]);
        bash.envs([("GITHUB_ACTION_PATH", checkout("")), ("GITHUB_OUTPUT", runner.path("outputs"))]);
        bash.envs([("GITHUB_STEP_SUMMARY", runner.path("summary")), ("TFLITE_REPRO_CACHE", runner.path("cache"))]);
        let target = std::path::Path::new(env!("CARGO_BIN_EXE_tflite-repro")).ancestors().nth(2).unwrap();
        said(status, bash.env("CARGO_TARGET_DIR", target).env("TFLITE_REPRO_IS_SET_UP", "1")).1
    };
    // Each run starts on a new checkout.
    let _ = std::fs::remove_dir_all(repository.path("out"));
    let [key, fuzz] = steps[..] else { panic!("{steps:?}") };
    step(0, key);
    step(status, fuzz)
}

fn sarif_results(repository: &Scratch) -> Value {
    let mut log: Value =
        serde_json::from_slice(&std::fs::read(repository.path("out/findings.sarif")).unwrap()).unwrap();
    log["runs"][0]["results"].take()
}

#[test]
fn a_fault_is_red_until_it_is_accepted_and_the_corpus_of_an_apk_is_kept() {
    let (repository, runner) = (Scratch::new(), Scratch::new());
    std::fs::create_dir(repository.path(".git")).unwrap();
    repository.archive("app.apk", &[("assets/sound.tflite", zip::CompressionMethod::Stored, 4, &model_bytes(&[3]))]);
    repository.file("my model.tflite", crashing_model());
    let models = "app.apk\nmy model.tflite\n";

    run_action(1, &repository, &runner, models, "");
    holds(&runner, "outputs", &[&format!("key={}-", std::env::consts::ARCH)]);
    holds(&runner, "summary", &["Red: a new finding", "my model.tflite"]);
    holds(&repository, "out/junit.xml", &["<failure"]);
    let found = &sarif_results(&repository)[0];
    assert_eq!(found["level"], "error");
    assert_eq!(found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "my%20model.tflite");

    json(0, &[&"accept", &repository.path("out"), &"--baseline", &repository.path("baseline.ron")]);
    let kept = runner.path("cache/corpus").read_dir().unwrap().next().unwrap().unwrap().path();
    let kept: Vec<_> = kept.read_dir().unwrap().collect();
    let log = run_action(0, &repository, &runner, models, "baseline.ron");
    assert!(!kept.is_empty() && !log.contains("leaving out an input"), "{log}");
    holds(&repository, "out/summary.md", &["Green"]);
    assert_eq!(sarif_results(&repository)[0]["suppressions"][0]["kind"], "external");

    run_action(2, &repository, &runner, "absent.tflite", "");
    holds(&runner, "summary", &["some of the work did not run"]);
}
