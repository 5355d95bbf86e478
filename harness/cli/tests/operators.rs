//! Every model of the operator table, on the real library.

mod support;

use std::collections::BTreeSet;

use scenario::{Binding, Case, Expect, Model, OperatorModel, Step, forms};
use sha2::Digest;
use support::{Scratch, checkout, json};

/// With a heap block for each tensor, so that no overflow hides in the arena.
fn each_loads_and_runs_twice(half: usize) {
    let scratch = Scratch::new();
    let chosen: Vec<Model> = forms().iter().skip(half).step_by(2).flat_map(scenario::Form::models).collect();
    for model in &chosen {
        let (length, invoke) = (Default::default(), Step::Invoke { on: 0, with: Some(Vec::new()) });
        let create =
            Step::CreateInterpreter { interpreter: 0, model: 0, threads: 2, xnnpack: false, cancellable: false };
        let steps = vec![
            Step::MapModel { model: 0, offset: 0, length },
            create,
            Step::Allocate { on: 0 },
            invoke.clone(),
            invoke,
        ];
        let mut case = Case::new(Binding::C, model.clone(), steps);
        case.expect = Expect::Clean;
        let Model::Operator(OperatorModel { form, element, constant }) = model else { unreachable!() };
        scratch.file(&format!("{form} {element} {constant}.ron"), case.to_text().unwrap());
    }
    let output = support::program().args(["run", "--profile=host-noarena"]).arg(scratch.path("")).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let failures: Vec<&str> = text.lines().filter(|line| !line.contains("clean, as expected")).collect();
    assert!(text.contains(&format!("\n{0} of {0} as expected", chosen.len())), "{}", failures.join("\n"));
}

#[test]
fn each_model_of_the_first_half_loads_and_runs() {
    each_loads_and_runs_twice(0);
}

#[test]
fn each_model_of_the_second_half_loads_and_runs() {
    each_loads_and_runs_twice(1);
}

#[test]
fn each_form_holds_the_operators_that_it_names() {
    let mut all = BTreeSet::new();
    for form in forms() {
        let bytes = form.models().next().unwrap().to_bytes().unwrap();
        let read = triage::model::Model::read(std::io::Cursor::new(bytes)).unwrap();
        let held: BTreeSet<String> = read.operators.into_iter().map(|it| it.name).collect();
        assert_eq!(held, form.operators.iter().map(|it| it.to_string()).collect());
        all.extend(held);
    }
    assert!(all.len() >= 80, "{}", all.len());
}

/// A stored case names a form, so its bytes must never change. A new form needs a new line in the file.
#[test]
fn no_form_has_changed() {
    let line = |form: &scenario::Form| {
        let bytes: Vec<u8> = form.models().flat_map(|model| model.to_bytes().unwrap()).collect();
        format!("{} {:.12}", form.name, hex::encode(sha2::Sha256::digest(bytes)))
    };
    let frozen = std::fs::read_to_string(checkout("harness/cli/tests/frozen/forms-v1.txt")).unwrap();
    let now: Vec<String> = forms().iter().map(line).collect();
    assert!(frozen.lines().eq(&now), "{}", now.join("\n"));
}

#[test]
fn a_form_that_does_not_exist_is_named() {
    let scratch = Scratch::new();
    for (model, cause) in
        [("form: \"NOPE\", element: float32", "no form"), ("form: \"SIN\", element: bool", "does not take bool")]
    {
        let case = scratch.case(&format!("Operator({model})"), "MapModel(model: 0)");
        assert!(json(2, &[&"run", &case])["error"].as_str().unwrap().contains(cause));
    }
}

/// Each line of the file is the hash of a variant's model, and its name. Between them they have every kind of edit.
#[test]
fn no_variant_has_changed() {
    let frozen = std::fs::read_to_string(checkout("harness/cli/tests/frozen/variants-v1.txt")).unwrap();
    let line = |line: &str| {
        let form = line.split_once(' ').unwrap().1;
        let model = OperatorModel { form: form.into(), element: scenario::Element::Int8, constant: false };
        format!("{:.12} {form}", hex::encode(sha2::Sha256::digest(Model::Operator(model).to_bytes().unwrap())))
    };
    let now: Vec<String> = frozen.lines().map(line).collect();
    assert!(frozen.lines().eq(&now) && now.len() > 1, "{}", now.join("\n"));
}

#[test]
fn a_variant_runs_and_one_that_fails_at_its_own_shapes_is_the_models_fault() {
    let scratch = Scratch::new();
    let run = |status, edits: &str| {
        let model = format!("Operator(form: {:?}, element: float32)", format!("POW [{edits}]"));
        let case = scratch.case(&model, &format!("{}, Invoke(on: 0, with: [])", support::START));
        json(status, &[&"run", &case])
    };
    assert_eq!(run(0, "Dimension(2,5)")["results"][0]["outcome"], "clean");
    assert_eq!(run(1, "Shape(0,[2,1,1,1,2,3])")["results"][0]["blame"], "model");
    assert!(run(2, "Warp(1)")["error"].as_str().unwrap().contains("an edit of POW is not known"));
}
