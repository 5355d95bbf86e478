//! When two runs can be compared, and how closely they must agree. The real library's part is in the command's tests.

use case::{Case, Facts, History, NotComparable, Oracle, Output, Reply, Step, TensorFacts, Tolerance};
use generate::{Source, mutate};
use models::{Element, TensorValues};

const ADD: &str = r#"Operator(form: "ADD", element: float32, dynamic: true)"#;
const RUN: &str = "Allocate(on: 0), Invoke(on: 0, with: [])";

fn case(model: &str, options: &str, steps: &str) -> Case {
    let start = format!("MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0, {options})");
    Case::from_bytes(format!("(version: 1, binding: c, model: {model}, steps: [{start}, {steps}])").as_bytes()).unwrap()
}

fn form(name: &str, element: &str) -> String {
    format!("Operator(form: {name:?}, element: {element})")
}

/// What the case's comparison is held to, if each step succeeds but that at `refused`.
fn tolerance_with(case: &Case, refused: Option<usize>) -> Result<Tolerance, NotComparable> {
    let mut history = History::of(case).unwrap();
    let declared = |port: models::Port| TensorFacts { shape: port.shape, ..TensorFacts::default() };
    let mut inputs = vec![Vec::from_iter(case.ports().into_iter().map(declared)); 256];
    for (index, step) in case.steps.iter().enumerate() {
        let inputs = &mut inputs[usize::from(step.session().unwrap_or(0))];
        match step {
            &Step::Compare { on, reference } => return history.tolerance(on, reference),
            Step::Resize { input, shape, .. } if usize::from(*input) < inputs.len() => {
                inputs[usize::from(*input)].shape.clone_from(shape);
            }
            _ => {}
        }
        let writes = matches!(step, Step::Invoke { with: Some(_), .. });
        let reply = if refused == Some(index) { Reply::Refused } else { Reply::Done };
        history.advance(step, &Facts { inputs: inputs.clone(), writes, ..Facts::default() }, &reply);
    }
    unreachable!("a case with a history has a comparison")
}

fn tolerance(model: &str, steps: &str, oracle: Oracle) -> Result<Tolerance, NotComparable> {
    let case = generate::compared(&case(model, "", steps), oracle, 2).unwrap();
    assert_eq!(case.oracle_of(case.steps.last().unwrap()), Some(oracle));
    tolerance_with(&case, None)
}

#[test]
fn the_same_kernels_must_be_exact_and_others_may_round() {
    assert_eq!(tolerance(ADD, RUN, Oracle::Reuse), Ok(Tolerance::Exact));
    for oracle in [Oracle::Threads, Oracle::Xnnpack] {
        assert_eq!(tolerance(ADD, RUN, oracle), Ok(Tolerance::Rounding { magnitude: 17 }));
    }
    let of_a_chain = tolerance(&form("residual", "float32"), RUN, Oracle::Xnnpack);
    assert_eq!(of_a_chain, Ok(Tolerance::Rounding { magnitude: 17 * 4 * 2 }));
}

#[test]
fn what_need_not_agree_is_not_comparable() {
    use NotComparable::*;
    let variant = r#"Operator(form: "ADD", element: float32, edits: [SetVersion(2)])"#;
    let other_rank = format!("Resize(on: 0, input: 0, shape: [3]), {RUN}");
    for (model, steps, oracle, why) in [
        (&*form("RANDOM_UNIFORM", "float32"), RUN, Oracle::Reuse, Random),
        (&form("RNN", "float32"), RUN, Oracle::Reuse, Stateful),
        (&form("classifier", "int8"), RUN, Oracle::Xnnpack, AmplifiesRounding),
        (&form("CONV_2D.hybrid", "int8"), RUN, Oracle::Xnnpack, AmplifiesRounding),
        (ADD, "Allocate(on: 0), Invoke(on: 0, with: [[65536]])", Oracle::Threads, LargeValues),
        (ADD, &other_rank, Oracle::Reuse, UndeclaredShape),
        (variant, RUN, Oracle::Reuse, Variant),
        (r#"File(path: "model.tflite", sha256: "")"#, RUN, Oracle::Xnnpack, UsersModel),
    ] {
        assert_eq!(tolerance(model, steps, oracle), Err(why), "{model}");
    }
    // A state is all zeros in a first invoke.
    assert!(tolerance(&form("RNN", "float32"), RUN, Oracle::Xnnpack).is_ok());
}

#[test]
fn both_sessions_must_have_just_run_on_the_same_inputs() {
    let both = generate::compared(&case(ADD, "xnnpack: true", &format!("{RUN}, {RUN}")), Oracle::Reuse, 2).unwrap();
    let last = both.steps.len() - 1;
    assert_eq!(tolerance_with(&both, None), Ok(Tolerance::Exact));
    assert_eq!(tolerance_with(&both, Some(last - 1)), Err(NotComparable::NotRun));
    assert_eq!(tolerance_with(&both, Some(2)), Err(NotComparable::DelegateInDoubt));
    for (step, why) in [
        (Step::Allocate { on: 0 }, NotComparable::NotRun),
        (Step::Delete { on: 1 }, NotComparable::NotRun),
        (Step::invoke(1), NotComparable::NotRun),
        (Step::Race { left: vec![Step::invoke(0)], right: Vec::new(), rounds: 1 }, NotComparable::NotRun),
        (Step::Invoke { on: 0, with: Some(vec![vec![5]]) }, NotComparable::OtherInputs),
    ] {
        let mut case = both.clone();
        case.steps.insert(last, step);
        assert_eq!(tolerance_with(&case, None), Err(why));
    }
}

fn output(element: Element, bytes: Vec<u8>) -> [Output; 1] {
    [Output { element: Some(element), values: TensorValues { shape: vec![1], bytes } }]
}

#[test]
fn each_type_is_held_to_its_tolerance() {
    let (exact, rounding) = (Tolerance::Exact, Tolerance::Rounding { magnitude: 10 });
    let float = |value: f32| output(Element::Float32, value.to_le_bytes().into());
    for (tolerance, value, reference, compared) in [
        (exact, -0.0, 0.0, Some(1)),
        (exact, f32::NAN, -f32::NAN, Some(1)),
        (exact, 1f32.next_up(), 1.0, None),
        (exact, 1.0, f32::NAN, None),
        (rounding, 0.0009, 0.0, Some(1)),
        (rounding, 0.0011, 0.0, None),
        (rounding, 1000.9, 1000.0, Some(1)),
        (rounding, 1001.1, 1000.0, None),
        (rounding, f32::NAN, 1.0, None),
        (rounding, 1.0, f32::NAN, Some(0)),
        (rounding, f32::INFINITY, f32::MAX, Some(0)),
    ] {
        assert_eq!(tolerance.compare(&float(value), &float(reference)).ok(), compared, "{value} and {reference}");
    }
    let int8 = |value: i8| output(Element::Int8, value.to_le_bytes().into());
    assert_eq!([1, 2].map(|it| rounding.compare(&int8(it), &int8(-1)).is_ok()), [true, false]);
    assert!(exact.compare(&int8(0), &int8(1)).is_err());
    let int32 = |value: i32| output(Element::Int32, value.to_le_bytes().into());
    assert_eq!(
        rounding.compare(&int32(4), &int32(5)),
        Err("element 0 of output 0 is 4, and 5 in the reference".into())
    );
    let mut reshaped = int32(4);
    reshaped[0].values.shape = vec![1, 1];
    assert!(rounding.compare(&reshaped, &int32(4)).unwrap_err().contains("the shape [1, 1]"));
}

#[test]
fn a_drawn_comparison_is_valid_and_can_be_taken_away() {
    let mut oracles = Vec::new();
    for seed in 0..2000 {
        let plain = mutate(None, seed, Source::Synthesised);
        let Some(mut case) = generate::with_drawn_comparison(&plain, seed) else { continue };
        case.validate().unwrap();
        oracles.extend(case.steps.iter().filter_map(|step| case.oracle_of(step)));
        let kinds = |case: Case| case.steps.iter().map(Step::kind).collect::<Vec<_>>();
        assert_eq!(kinds(generate::without_comparisons(case)), kinds(plain));
    }
    for oracle in [Oracle::Reuse, Oracle::Threads, Oracle::Xnnpack] {
        assert!(oracles.contains(&oracle), "{oracle}");
    }
}
