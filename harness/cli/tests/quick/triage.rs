//! The `triage` command.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Scratch, checkout, json, program};

#[test]
fn reports_are_grouped_with_counts() {
    let answer = json(0, &[&"triage", &checkout("corpora/reports"), &checkout("corpora/reports/java-stride.txt")]);
    let (reports, groups) = (answer["reports"].as_array().unwrap(), answer["groups"].as_array().unwrap());
    assert_eq!(reports.len(), groups.len() + 1);
    assert_eq!(groups[reports[groups.len()]["group"].as_u64().unwrap() as usize]["count"], 2);
}

#[test]
fn standard_input_is_read_with_no_set_up_and_the_answer_fits_a_screen() {
    let mut command = program();
    command.args(["triage", "-"]).env("TFLITE_REPRO_KIT", "/nonexistent").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&std::fs::read(checkout("corpora/reports/android-memcpy.txt")).unwrap())
        .unwrap();
    let text = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(text.lines().next().unwrap().contains("(buffer_released)") && text.lines().count() <= 24, "{text}");
}

#[test]
fn nothing_recognised_is_one_report_and_exit_status_2() {
    let scratch = Scratch::new();
    let answer = json(2, &[&"triage", &scratch.file("log", "all is well\n")]);
    assert_eq!(json!([answer["reports"][0]["kind"], answer["reports"][1]]), json!(["unrecognised", null]));
    std::fs::File::create(scratch.path("huge")).unwrap().set_len(triage::limits::FILE_BYTES + 1).unwrap();
    assert!(json(2, &[&"triage", &scratch.path("huge")])["error"].as_str().unwrap().contains("limit"));
}

#[test]
fn a_mapping_shows_which_way_the_copy_went() {
    let (scratch, report) = (Scratch::new(), checkout("corpora/reports/android-memcpy.txt"));
    for (method, best) in [("setTo", "buffer_released"), ("copyTo", "closed_during_use")] {
        let class = "org.tensorflow.lite.TensorImpl";
        let mapping =
            scratch.file("mapping.txt", format!("{class} -> {class}:\n    void {method}(java.nio.Buffer) -> a\n"));
        let hypotheses = json(0, &[&"triage", &report, &"--mapping", &mapping])["reports"][0]["hypotheses"].take();
        assert_eq!(hypotheses[0]["id"], best);
        assert_eq!(hypotheses.to_string().contains("stale_tensor"), method == "copyTo");
    }
}
