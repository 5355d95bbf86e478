//! Runs `fuzz`, and has the check that each architecture gets.

use std::path::Path;

use serde_json::{Value, json};

use super::{Args, KNOWN, Scratch, count, json, run};

pub(crate) fn fuzz(status: i32, out: &Path, more: Args) -> Value {
    let args: Args = &[&"fuzz", &"--out", &out, &"--seed=1", &"--jobs=1", &"--no-operators"];
    json(status, &[args, more].concat())
}

pub(crate) fn check_known_finding(profile: &str) {
    let scratch = Scratch::new();
    let more: Args = &[&"--time=300", &"--stop-at-first", &"--allow-known", &KNOWN, &"--profile", &profile];
    let answer = fuzz(0, &scratch.path("out"), more);
    let found = &answer["findings"][0];
    assert_eq!(
        json!([found["known"], found["known_as"], found["blame"], found["hits"]]),
        json!([true, KNOWN, "binding", 3])
    );
    assert!(answer["executions"].as_u64() > Some(0) && count(&found["steps"]) <= 8);
    assert_eq!(run(0, found["case"].as_str().unwrap().as_ref(), profile, &[])["signature"], found["signature"]);
    assert!(std::fs::read_to_string(scratch.path("out/junit.xml")).unwrap().contains("<skipped message=\"known as"));
}
