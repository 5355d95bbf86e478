//! Runs `reproduce`.

use serde_json::{Value, json};

use super::{Args, Scratch, checkout, json};

#[track_caller]
pub(crate) fn reproduce(status: i32, scratch: &Scratch, report: &str, more: Args) -> Value {
    let args: Args = &[&"reproduce", &scratch.file("report.txt", report), &"--out", &scratch.path("out")];
    let answer = json(status, &[args, more].concat());
    assert_eq!(scratch.path("out").exists(), answer["outcome"] == "reproduced");
    for found in answer["reproductions"].as_array().unwrap() {
        assert_eq!(json!([found["verified"], found["hits"]]), json!([true, found["runs"]]), "{found:#}");
    }
    answer
}

pub(crate) fn ids(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["hypothesis"].as_str().unwrap()).collect()
}

pub(crate) fn sample(name: &str) -> String {
    std::fs::read_to_string(checkout(&format!("corpora/reports/{name}.txt"))).unwrap()
}
