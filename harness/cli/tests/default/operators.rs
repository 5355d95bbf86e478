//! Variants of the operator models, and the forms that 2.14 lacks, on the real library.

use case::{Case, Expect, Step};
use models::{Form, forms};

use crate::support::{Scratch, json};

#[test]
fn each_form_that_2_14_lacks_runs_twice_on_current() {
    let scratch = Scratch::new();
    let models: Vec<_> = forms().iter().filter(|form| form.is_newer_than_2_14()).flat_map(Form::models).collect();
    for (number, model) in models.iter().enumerate() {
        let mut case = Case::plain_use(model);
        case.steps.push(Step::Invoke { on: 0, with: Some(Vec::new()) });
        case.expect = Expect::Clean;
        scratch.file(&format!("{number}.ron"), case.to_text().unwrap());
    }
    let answer = json(0, &[&"run", &scratch.path(""), &"--runtime=current"]);
    assert_eq!(answer["results"].as_array().unwrap().len(), models.len());
    assert_eq!(json(1, &[&"run", &scratch.path("0.ron"), &"--runtime=2.14"])["results"][0]["outcome"], "refused");
}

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
