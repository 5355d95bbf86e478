//! The reports that `reproduce` answers without running anything.

use serde_json::json;

use crate::support::reproduce::{reproduce, sample};
use crate::support::{Scratch, json};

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
