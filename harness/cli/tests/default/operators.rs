//! Variants of the operator models, on the real library.

use crate::support::{Scratch, json};

#[test]
fn a_variant_runs_and_one_that_fails_at_its_own_shapes_is_the_models_fault() {
    let scratch = Scratch::new();
    let run = |status, edits: &str| {
        let model = format!("Operator(form: \"POW\", element: float32, edits: [{edits}])");
        let case = scratch.case(&model, &format!("{}, Invoke(on: 0, with: [])", crate::support::START));
        json(status, &[&"run", &case])
    };
    assert_eq!(run(0, "ReplaceSize(from: 2, to: 5)")["results"][0]["outcome"], "clean");
    assert_eq!(run(1, "SetShape(tensor: \"base\", to: [2, 1, 1, 1, 2, 3])")["results"][0]["blame"], "model");
    assert!(run(2, "Warp(1)")["error"].as_str().unwrap().contains("Warp"));
}
