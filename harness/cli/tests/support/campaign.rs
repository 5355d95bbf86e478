//! Runs `fuzz`, and has the check that each architecture gets.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{Args, KNOWN, Scratch, checkout, count, json, project_baseline, run, said};

/// At the boundary, where a real fault of the library does not come up beside the one that a test is after.
pub(crate) fn fuzz(status: i32, out: &Path, more: Args) -> Value {
    let args: Args = &[&"fuzz", &"--out", &out, &"--seed=1", &"--jobs=1", &"--no-operators"];
    json(status, &[args, more].concat())
}

/// Copies a campaign of `tests/frozen` to `out`, where a test may change it.
pub(crate) fn copy_frozen(name: &str, out: &Path) {
    let frozen = checkout("harness/cli/tests/frozen").join(name);
    said(0, Command::new("cp").arg("-RT").arg(frozen).arg(out));
}

pub(crate) fn check_known_finding(profile: &str) {
    let scratch = Scratch::new();
    let more: Args = &[&"--time=300", &"--stop-at-first", &"--allow-known", &KNOWN, &"--profile", &profile];
    let answer = fuzz(1, &scratch.path("out"), more);
    let found = &answer["findings"][0];
    assert_eq!(json!([found["known_as"], found["blame"], found["hits"]]), json!([null, "binding", 3]));
    assert!(answer["executions"].as_u64() > Some(0) && count(&found["steps"]) <= 8);
    assert_eq!(run(0, found["case"].as_str().unwrap().as_ref(), profile, &[])["key"], found["key"]);
    let resumed =
        fuzz(0, &scratch.path("out"), &[&"--time=5", &"--profile", &profile, &"--baseline", &project_baseline()]);
    assert!(resumed["findings"][0]["known_as"].as_str().unwrap().starts_with(KNOWN));
    assert!(std::fs::read_to_string(scratch.path("out/junit.xml")).unwrap().contains("<skipped message=\"known as"));
}
