//! What the project's list of known faults skips, and what it leaves to run.

use scenario::{Case, Element, Facts, Form, Model, Moment, OperatorModel, Step, StepKind, TensorFacts, Verdict, forms};

use crate::support::{known_faults, read, regression};

/// The id of an entry that skips a step of this use of a model, with XNNPACK or without, on any runtime.
fn skipped_as(model: &Model, shapes: &[Vec<i32>], values: &[Vec<i64>]) -> Option<&'static str> {
    let input = |shape: &Vec<i32>| TensorFacts { shape: shape.clone(), ..TensorFacts::default() };
    [false, true].into_iter().find_map(|xnnpack| {
        let mut case = Case::plain_use(model);
        case.set_xnnpack(xnnpack);
        case.steps.push(Step::Invoke { on: 0, with: Some(values.to_vec()) });
        case.steps.iter().find_map(|step| {
            let writes = step.kind() == StepKind::Invoke;
            let facts = &Facts { inputs: shapes.iter().map(input).collect(), writes, ..Facts::default() };
            let (ports, verdict) = (&case.ports(), Verdict::Unspecified);
            let moment = Moment { case: &case, ports, step, facts, verdict, on_runner: false };
            known_faults().iter().find(|fault| fault.is_near(&moment)).map(|fault| fault.id.as_str())
        })
    })
}

fn float_model(form: &str) -> Model {
    Model::Operator(OperatorModel::new(form, Element::Float32))
}

#[test]
fn no_entry_skips_a_model_at_its_own_shapes_and_usual_values() {
    for model in forms().iter().flat_map(Form::models) {
        let shapes: Vec<_> = Case::plain_use(&model).ports().into_iter().map(|port| port.shape).collect();
        assert_eq!(skipped_as(&model, &shapes, &[]), None, "{model:?}");
    }
}

#[test]
fn a_batch_matmul_of_two_matrices_runs_and_one_of_a_vector_is_skipped() {
    let model = float_model("BATCH_MATMUL");
    assert_eq!(skipped_as(&model, &[vec![3, 4], vec![4, 5]], &[]), None);
    assert!(skipped_as(&model, &[vec![3, 4], vec![4]], &[]).is_some());
}

#[test]
fn an_even_count_of_normal_values_runs_and_an_odd_one_is_skipped() {
    let skipped = |sizes: [i64; 2]| skipped_as(&float_model("RANDOM_STANDARD_NORMAL"), &[vec![2]], &[sizes.into()]);
    assert_eq!([skipped([4, 3]), skipped([1, 3])], [None, Some("random-standard-normal-overflow")]);
}

#[test]
fn a_withheld_entry_gives_no_case_and_no_conditions() {
    for fault in known_faults().iter().filter(|fault| fault.is_withheld()) {
        assert!(fault.cases.is_empty() && fault.when.is_empty() && fault.sites.is_empty(), "{}", fault.id);
        assert_eq!(fault.place, None);
    }
}

#[test]
fn the_signs_of_a_variable_under_xnnpack_need_both_and_skip_nothing() {
    let fault = known_faults().iter().find(|fault| fault.id == "assign-variable-mul-sigsegv").unwrap();
    let judged = |name: &str, xnnpack| {
        let mut case = read(&regression(name));
        case.set_xnnpack(xnnpack);
        let (ports, step, verdict) = (&case.ports(), case.steps.last().unwrap(), Verdict::Unspecified);
        let input = |port: &scenario::Port| TensorFacts { shape: port.shape.clone(), ..TensorFacts::default() };
        let facts = &Facts { inputs: ports.iter().map(input).collect(), writes: true, ..Facts::default() };
        let moment = Moment { case: &case, ports, step, facts, verdict, on_runner: false };
        (fault.has_its_signs(&moment), fault.is_near(&moment))
    };
    assert_eq!(judged("assign-variable-squared-difference-sigsegv", true), (true, false));
    assert_eq!(judged("assign-variable-squared-difference-sigsegv", false), (false, false));
    assert_eq!(judged("conv-2d-sigsegv", true), (false, false));
}
