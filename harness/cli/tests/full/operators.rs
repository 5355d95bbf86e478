//! Every model of the operator table that 2.14 can run, on that library. The default tier runs the newer ones.

use case::{Binding, Case, Expect, Step};
use models::{Model, OperatorModel, forms};

use crate::support::Scratch;

/// With a heap block for each tensor, so that no overflow hides in the arena.
fn each_loads_and_runs_twice(half: usize) {
    let scratch = Scratch::new();
    let forms = forms().iter().filter(|form| !form.is_newer_than_2_14());
    let chosen: Vec<Model> = forms.skip(half).step_by(2).flat_map(models::Form::models).collect();
    for model in &chosen {
        let (length, invoke) = (Default::default(), Step::Invoke { on: 0, with: Some(Vec::new()) });
        let create =
            Step::CreateInterpreter { interpreter: 0, model: 0, threads: 2, xnnpack: None, cancellable: false };
        let steps = vec![
            Step::MapModel { model: 0, offset: 0, length },
            create,
            Step::Allocate { on: 0 },
            invoke.clone(),
            invoke,
        ];
        let mut case = Case::new(Binding::C, model.clone(), steps);
        case.expect = Expect::Clean;
        let Model::Operator(OperatorModel { form, element, constant, .. }) = model else { unreachable!() };
        scratch.file(&format!("{form} {element} {constant}.ron"), case.to_text().unwrap());
    }
    let output = crate::support::program()
        .args(["run", "--profile=host-noarena", "--runtime=2.14"])
        .arg(scratch.path(""))
        .output()
        .unwrap();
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
