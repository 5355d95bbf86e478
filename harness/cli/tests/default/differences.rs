//! The differential oracles, each against a fault planted around the real library, and against a control.

use std::path::PathBuf;

use case::{Case, Step};
use serde_json::{Value, json};

use crate::support::bundle::{export, replay};
use crate::support::{Scratch, checkout, json, planted_from, read, run};

const CONVOLUTION: &str = r#"Operator(form: "CONV_2D", element: float32, dynamic: true)"#;
const ORACLES: [&str; 3] = ["reuse_differs", "threads_differ", "xnnpack_differs"];

fn current() -> PathBuf {
    checkout(&format!(".kit/runtimes/current/{}-asan/libtflite-runtime.so", std::env::consts::ARCH))
}

fn plant(scratch: &Scratch, fault: &str) -> PathBuf {
    planted_from("planted_differences.c", scratch, fault, std::env::consts::ARCH, &current())
}

/// Two interpreters that differ as this oracle needs, and run at one shape on unusual values.
fn case(scratch: &Scratch, oracle: &str) -> PathBuf {
    let (options, before) = match oracle {
        "reuse_differs" => ("", "Allocate(on: 0), Invoke(on: 0, with: []),"),
        "threads_differ" => (", threads: 4", ""),
        _ => (", xnnpack: true", ""),
    };
    let runs = |on| {
        format!(
            "Resize(on: {on}, input: 0, shape: [2, 9, 7, 3]), Allocate(on: {on}), Invoke(on: {on}, with: [[3, -1]])"
        )
    };
    let steps = format!(
        "MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0{options}), {before} {},
         CreateInterpreter(interpreter: 1, model: 0), {}, Compare(on: 0, reference: 1)",
        runs(0),
        runs(1)
    );
    scratch.case(CONVOLUTION, &steps)
}

#[test]
fn each_oracle_sees_its_own_planted_fault_and_passes_the_others_and_the_control() {
    let scratch = Scratch::new();
    for fault in ORACLES.into_iter().chain(["control"]) {
        let library = plant(&scratch, fault);
        for oracle in ORACLES {
            let result = run((oracle == fault).into(), &case(&scratch, oracle), "host-asan", &[&"--runtime", &library]);
            if oracle == fault {
                let seen = json!([result["outcome"], result["class"], result["step_kind"], result["blame"]]);
                assert_eq!(seen, json!(["violation", fault, "compare", "runtime"]));
            } else {
                assert_eq!(json!([result["outcome"], result["values_checked"]]), json!(["clean", 2 * 9 * 7 * 2]));
            }
        }
    }
}

#[test]
fn a_planted_difference_is_minimised_and_gets_a_bundle_that_passes_without_the_fault() {
    for oracle in ORACLES {
        let scratch = Scratch::new();
        let (library, small) = (plant(&scratch, oracle), scratch.path("small.ron"));
        json(
            0,
            &[&"minimize", &case(&scratch, oracle), &"--profile=host-asan", &"--runtime", &library, &"--out", &small],
        );
        let Case { steps, .. } = read(&small);
        // Only the planted fault of reuse needs a resize, and none needs the values.
        assert_eq!(steps.len(), if oracle == "reuse_differs" { 10 } else { 8 }, "{steps:?}");
        assert!(steps.iter().all(|step| step.values(0).is_empty()), "{steps:?}");
        assert!(matches!(steps.last(), Some(Step::Compare { .. })));

        let (bundle, _) = export(&scratch, &small, "host-asan", &[&"--runtime", &library]);
        let log = std::fs::read_to_string(bundle.join("observed.log")).unwrap();
        assert!(log.contains("the outputs differ: element 0 of output 0 is "), "{log}");
        assert_eq!(replay(&bundle, &[], Some(&current())), 1);
    }
}

#[test]
fn a_comparison_that_cannot_be_made_says_why_and_is_not_clean() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(case(&scratch, "xnnpack_differs")).unwrap();
    let case = scratch.file("case.ron", text.replacen("[[3, -1]]", "[[3, -2]]", 1));
    let result = run(3, &case, "host-asan", &[&"--runtime=current"]);
    assert_eq!(json!([result["outcome"], result["values_checked"]]), json!(["unsupported", 0]));
    let replies: Vec<&Value> = result["steps"].as_array().unwrap().iter().map(|step| &step["reply"]).collect();
    assert!(replies.contains(&&json!({"unsupported": "the two sessions ran other signatures, shapes or values"})));
}
