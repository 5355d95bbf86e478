//! Traces as `adb pull` brings them: whole, damaged, or beside a report.

use serde_json::json;

use crate::support::{Scratch, checkout, json, program, refused, said};

/// A close on one thread during a run on another.
fn sample() -> Vec<u8> {
    std::fs::read(checkout("harness/trace/tests/frozen/closed-during-run.trace")).unwrap()
}

#[test]
fn triage_names_the_breach_of_a_trace_under_any_name() {
    let scratch = Scratch::new();
    let text = said(0, program().arg("triage").arg(scratch.file("pulled.bin", sample()))).0;
    let expected = r#"closed_during_use: `delete` at App.kt:8 on thread "thread-2", while `invoke` at App.kt:6 on thread "thread-1" was in progress."#;
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_folder_gives_both_its_report_and_its_trace() {
    let scratch = Scratch::new();
    scratch.file("7.trace", sample());
    scratch.file("crash.txt", std::fs::read(checkout("corpora/reports/android-memcpy.txt")).unwrap());
    let answer = json(0, &[&"triage", &scratch.path("")]);
    assert_eq!(json!([answer["breaches"][0]["rule"], answer["problems"][0]["count"]]), json!(["closed_during_use", 1]));
}

#[test]
fn a_cut_trace_gives_its_breach_and_says_where_it_stops() {
    let (scratch, whole) = (Scratch::new(), sample());
    let length = whole.len() - 300;
    let answer = json(0, &[&"triage", &scratch.file("7.trace", &whole[..length])]);
    assert_eq!(answer["breaches"][0]["rule"], "closed_during_use");
    assert!(answer["warnings"][0].as_str().unwrap().contains(&format!("stops at byte {length}")), "{answer:#}");
}

#[test]
fn a_file_that_is_no_trace_is_refused_by_name() {
    let scratch = Scratch::new();
    let (report, trace) = (checkout("corpora/reports/android-memcpy.txt"), scratch.file("7.trace", "not a trace"));
    refused(&[&"reproduce", &report, &"--trace", &trace, &"--out", &scratch.path("out")], "cannot read the trace");
}
