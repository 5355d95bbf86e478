//! Names from a stripped library, and no names from another one.

use serde_json::{Value, json};

use crate::support::android::{IN_DEQUANTIZE, WILD, apk, library, offsets_of, tombstone};
use crate::support::bundle::export;
use crate::support::reproduce::sample;
use crate::support::{START, Scratch, json, program, regression, run, said};

fn triage(scratch: &Scratch, reports: &[String], model: &std::path::Path) -> Value {
    json(0, &[&"triage", &scratch.file("reports.txt", reports.concat()), &"--model", &model])
}

#[test]
fn the_apk_names_the_operator_the_phase_and_the_core_function_with_no_set_up() {
    let scratch = Scratch::new();
    let mut command = program();
    command
        .env("TFLITE_REPRO_KIT", "/nonexistent")
        .arg("triage")
        .arg(scratch.file("r.txt", sample("android-stripped")));
    let (text, _) = said(0, command.arg("--model").arg(apk()));
    for line in
        ["operator   DEQUANTIZE (inferred)", "under      tflite::Subgraph::Invoke (inferred)", "phase      invoke"]
    {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn only_the_reports_own_library_gives_names() {
    let scratch = Scratch::new();
    let [top, callers @ ..] = IN_DEQUANTIZE;
    let after_calls: Vec<u64> = [top].into_iter().chain(callers.map(|call| call + 4)).collect();
    let of_another_build = IN_DEQUANTIZE.map(|offset| offset + 0x1238);
    let reports = [
        tombstone(WILD, None, &IN_DEQUANTIZE),
        tombstone(WILD, None, &after_calls),
        tombstone(WILD, None, &of_another_build),
        sample("android-stripped").replace("BuildId: 2506", "BuildId: 7777"),
        tombstone(WILD, None, &[top]),
    ];
    let answer = triage(&scratch, &reports, &scratch.file("renamed.so", library()));
    let found =
        answer["reports"].as_array().unwrap().iter().map(|it| json!([it["library"]["verdict"], it["operator"]]));
    let expected =
        json!([["same", "DEQUANTIZE"], ["same", "DEQUANTIZE"], ["other", null], ["other", null], ["undecided", null]]);
    assert_eq!(Value::from_iter(found), expected);
    let (text, _) = said(0, program().arg("triage").arg(scratch.file("r.txt", &reports[2])).arg("--model").arg(apk()));
    assert!(text.contains("this is not the report's library") && !text.contains("inferred"), "{text}");
}

/// The stack of a real crash in this operator, whose constant is unmapped.
fn stack_in(scratch: &Scratch, operator: &str) -> Vec<u64> {
    let model = format!("Operator(form: {operator:?}, element: float32)");
    let case = scratch.case(&model, &format!("{START}, UnmapModel(model: 0, bytes_only: true), Invoke(on: 0)"));
    offsets_of(&run(1, &case, "arm64-guard", &[&"--runtime", &apk()]))
}

#[test]
fn stripped_crashes_are_grouped_by_operator_and_function() {
    let scratch = Scratch::new();
    let mut elsewhere_in_function = IN_DEQUANTIZE;
    elsewhere_in_function[0] -= 8;
    let stacks = [IN_DEQUANTIZE.into(), elsewhere_in_function.into(), stack_in(&scratch, "CONV_2D")];
    let answer = triage(&scratch, &stacks.map(|stack: Vec<u64>| tombstone(WILD, None, &stack)), &apk());
    let problems = answer["problems"].as_array().unwrap();
    let operators: Vec<_> =
        problems.iter().map(|it| (it["title"].as_str().unwrap().split(' ').nth(2), &it["count"])).collect();
    assert_eq!(operators, [(Some("DEQUANTIZE"), &json!(2)), (Some("CONV_2D"), &json!(1))]);
}

#[test]
fn a_python_bundle_names_the_frames_that_its_program_prints_as_offsets() {
    let scratch = Scratch::new();
    let (bundle, _) = export(&scratch, &regression("softmax-sigsegv"), "host-guard", &[&"--runtime", &"litert-2.4.1"]);
    let issue = std::fs::read_to_string(bundle.join("ISSUE.md")).unwrap();
    assert!(issue.contains("activations::SoftmaxEval") && issue.contains("tflite::Subgraph::Invoke"), "{issue}");
}
