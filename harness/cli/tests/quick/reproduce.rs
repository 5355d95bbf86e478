//! The reports that `reproduce` answers without running anything.

use serde_json::json;

use crate::support::reproduce::{reproduce, sample};
use crate::support::{Scratch, json, model_bytes};

#[test]
fn what_is_no_fault_of_the_interpreter_is_not_applicable_and_needs_no_set_up() {
    let batch = "Cannot add tensor to the batch: number of elements does not match. Shapes are: [tensor]: [900], [batch]: [512]";
    for (report, best) in [(batch, "ragged_batch"), (&sample("play-console-gpu"), "gpu_driver")] {
        let answer = reproduce(0, &Scratch::new(), report, &[]);
        assert_eq!(
            json!([answer["outcome"], answer["report"]["hypotheses"][0]["id"]]),
            json!(["not_applicable", best])
        );
    }
    let scratch = Scratch::new();
    let needs = |report: &str| {
        json(0, &[&"reproduce", &scratch.file("report", report), &"--out", &scratch.path("out"), &"--needs"])["needs"]
            .take()
    };
    assert_eq!(json!([needs(batch), needs(&sample("java-stride"))]), json!([[], ["java-guard"]]));
    assert!(
        json(2, &[&"reproduce", &scratch.file("report", "all is well"), &"--out", &scratch.path("out")])["error"]
            .is_string()
    );
}

#[test]
fn a_memcpy_under_code_with_no_name_is_not_tied_to_tflite() {
    let crash = "ABI: 'x86_64'\nsignal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x7c00001000\nbacktrace:\n\
                 #00 pc 0004a5e0 /system/lib64/libc.so (memcpy+96)\n#01 pc 00021000 /data/app/com.example.radio/base.apk\n";
    let answer = reproduce(1, &Scratch::new(), crash, &[]);
    assert!(answer["reason"].as_str().unwrap().starts_with("Nothing ties this crash to TFLite"), "{answer:#}");
}

#[test]
fn a_model_that_lacks_the_reports_tensor_or_operator_is_not_the_reports() {
    let refusal = "ERROR: Node number 2 (CONV_2D) failed to prepare.";
    for (report, why) in [(&*sample("java-stride"), "none of its inputs and outputs"), (refusal, "it has no CONV_2D")] {
        let scratch = Scratch::new();
        let answer = reproduce(1, &scratch, report, &[&"--model", &scratch.file("m.tflite", model_bytes(&[3]))]);
        let reason = answer["reason"].as_str().unwrap();
        assert!(reason.contains(&format!("this is not the report's model: {why}")), "{reason}");
    }
}
