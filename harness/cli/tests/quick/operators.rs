//! The models of the operator table, read without running them.

use std::collections::BTreeSet;

use scenario::{Model, OperatorModel, forms};
use sha2::Digest;

use crate::support::{Scratch, checkout, json};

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
