//! Composed models, on the real library.

use case::{Binding, Case, Expect, Step};
use models::{Composed, Model};
use serde_json::Value;

use crate::support::bundle::export;
use crate::support::minimize::minimize;
use crate::support::{START, Scratch, checkout, program, run};

const MODELS: u64 = 200;

/// Allocates and invokes each signature, at the model's own shapes and on its usual values.
fn use_of_each_signature(model: Model, xnnpack: bool) -> Case {
    let mut steps = Case::plain_use(&model).steps;
    for signature in 1..model.signatures() {
        let on = signature;
        let open = Step::OpenRunner { runner: on, interpreter: 0, signature };
        steps.extend([open, Step::Allocate { on }, Step::Invoke { on, with: Some(Vec::new()) }]);
    }
    let mut case = Case::new(Binding::C, model, steps);
    case.set_xnnpack(xnnpack);
    case.expect = Expect::Clean;
    case
}

/// Not all do: a value may be a divisor of 0, and a valid model may meet a fault.
#[test]
fn nearly_every_drawn_model_loads_and_runs_on_current() {
    let scratch = Scratch::new();
    for seed in 0..MODELS {
        let case = use_of_each_signature(Model::Composed(Composed::draw(seed)), seed.is_multiple_of(2));
        scratch.file(&format!("{seed}.ron"), case.to_text().unwrap());
    }
    let output = program().args(["run", "--runtime=current", "--json"]).arg(scratch.path("")).output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    let results = answer["results"].as_array().unwrap();
    let clean = results.iter().filter(|result| result["outcome"] == "clean").count() as u64;
    println!("{clean} of {MODELS} drawn models ran clean");
    assert!(clean * 100 >= MODELS * 97, "{clean} of {MODELS}");
}

#[test]
fn a_second_signature_is_resized_and_run_on_its_own() {
    let case = checkout("harness/case/tests/frozen/v1-composed.ron");
    assert_eq!(run(0, &case, "host-asan", &[&"--runtime=current"])["outcome"], "clean");
}

/// TFLite 2.14 divides by an int32 of 0.
#[test]
fn a_crash_in_a_graph_comes_down_to_its_operator_and_gets_a_verified_bundle() {
    let model = r#"Composed(
        inputs: [(name: "a", element: int32, shape: [2, 3]), (name: "b", element: int32, shape: [2, 3])],
        operators: [
            (takes: ["a"], does: Reverse(axis: 0), gives: ["t1"]),
            (takes: ["t1", "b"], does: Binary(operator: "DIV"), gives: ["t2"]),
            (takes: ["t2"], does: Cast(to: float32), gives: ["t3"]),
            (takes: ["t3"], does: Unary("TANH"), gives: ["t4"]),
        ],
        outputs: ["t1", "t4"],
    )"#;
    let scratch = Scratch::new();
    let case = scratch.case(model, &format!("{START}, Invoke(on: 0, with: [[], [0]])"));
    let (_, small) = minimize(&case, "host-asan", &[]);
    let Model::Composed(model) = &small.model else { panic!("the model is of another kind") };
    assert_eq!(model.operators(), ["DIV"]);
    export(&scratch, &scratch.file("small.ron", small.to_text().unwrap()), "host-asan", &[]);
}
