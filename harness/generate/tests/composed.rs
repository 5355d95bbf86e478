//! Composed models, with no runtime. The command's tests run them.

use std::collections::BTreeSet;
use std::convert::Infallible;

use case::{Case, Reach, Step};
use generate::{draw_inputs, shrink};
use models::{Composed, Model, limits};
use sha2::Digest;

/// Fresh models, each followed by a line of its edits.
fn models(count: u64) -> impl Iterator<Item = Composed> {
    (0..count).scan(Composed::draw(0), |model, seed| {
        *model = if seed.is_multiple_of(4) { Composed::draw(seed) } else { model.edited(seed) };
        Some(model.clone())
    })
}

fn plain_use(model: &Composed) -> Case {
    Case::plain_use(&Model::Composed(model.clone()))
}

fn composed(case: &Case) -> &Composed {
    let Model::Composed(model) = &case.model else { panic!("the case has another kind of model") };
    model
}

#[test]
fn every_drawn_or_edited_model_is_valid_and_survives_both_forms() {
    for model in models(2000) {
        let case = plain_use(&model);
        assert!(limits::FUZZ_OPERATORS.contains(&model.operators().len()));
        assert_eq!(Case::from_bytes(&case.to_artifact().unwrap()).unwrap(), case);
        assert_eq!(Case::from_bytes(case.to_text().unwrap().as_bytes()).unwrap(), case);
        assert_eq!(&case.model.to_bytes().unwrap()[4..8], b"TFL3");
    }
}

/// A line has the hash of a model's file, and the model as a case gives it. Together they use every operation.
#[test]
fn every_stored_model_keeps_its_bytes() {
    for line in include_str!("../../case/tests/frozen/composed-v1.tsv").lines() {
        let (expected, model) = line.split_once('\t').unwrap();
        let case = Case::from_bytes(format!("(version: 1, binding: c, model: {model}, steps: [])").as_bytes()).unwrap();
        let hash = hex::encode(sha2::Sha256::digest(case.model.to_bytes().unwrap()));
        assert_eq!(&hash[..12], expected, "{model}");
    }
}

#[test]
fn a_stored_case_opens_whole_and_is_written_as_it_was() {
    let text = include_str!("../../case/tests/frozen/v1-composed.ron");
    let case = Case::from_bytes(text.as_bytes()).unwrap();
    assert_eq!(
        case.to_text().unwrap(),
        text.split_once('\n')
            .unwrap()
            .1
            .replace("version: 1", "version: 2")
            .replace("binding: c,\n", "binding: c,\n    runtime: \"2.14\",\n")
    );
    assert_eq!((composed(&case).operators().len(), case.model.signatures()), (6, 2));
    assert_eq!(case.reach(&[]), Reach::Declared);
}

#[test]
fn a_seed_gives_the_same_model_again_and_an_edit_changes_it() {
    assert_eq!(Composed::draw(7), Composed::draw(7));
    let changed = (0..200).filter(|&seed| Composed::draw(seed).edited(seed) != Composed::draw(seed)).count();
    assert!(changed > 190, "{changed}");
}

#[test]
fn drawn_models_have_every_feature() {
    let models: Vec<Composed> = (0..5000).map(Composed::draw).collect();
    let operators: BTreeSet<&str> = models.iter().flat_map(Composed::operators).collect();
    assert!(operators.len() >= 100, "{operators:?}");
    for wanted in ["IF", "WHILE", "READ_VARIABLE", "ASSIGN_VARIABLE", "QUANTIZE", "GATHER_ND", "CONV_2D"] {
        assert!(operators.contains(wanted), "{wanted}");
    }
    let count = |has: fn(&Model) -> bool| models.iter().filter(|&it| has(&Model::Composed(it.clone()))).count();
    assert!(count(|model| model.ports().iter().any(|port| !port.dynamic_axes.is_empty())) > 2500);
    assert!(count(|model| model.ports().iter().all(|port| port.dynamic_axes.is_empty())) > 500);
    assert!(count(|model| model.signatures() > 1) > 500);
}

#[test]
fn shapes_are_followed_through_any_resize_as_far_as_the_operators_fit_them() {
    let (mut whole, mut cut_short) = (0, 0);
    for (model, seed) in models(3000).zip(0..) {
        let mut case = plain_use(&model);
        let drawn = draw_inputs(&case.ports(), seed);
        case.steps.extend(drawn.resizes);
        let shapes = resized_shapes(&case);
        let shapes: Vec<&[i32]> = shapes.iter().map(Vec::as_slice).collect();
        if model.signatures().flatten().all(|output| model.shape_at(output, &shapes).is_some()) {
            whole += 1;
        } else {
            cut_short += 1;
        }
    }
    assert!(whole > 1000 && cut_short > 100, "{whole} and {cut_short}");
}

#[test]
fn the_minimiser_keeps_only_the_operator_that_matters() {
    let mut tried = 0;
    for model in models(600).filter(|model| model.operators().len() > 4 && model.operators().contains(&"CONV_2D")) {
        let fails = |case: &Case| Ok::<_, Infallible>(composed(case).operators().contains(&"CONV_2D"));
        let shrunk = shrink(plain_use(&model), 10_000, fails).unwrap();
        assert!(shrunk.minimal);
        assert_eq!(composed(&shrunk.case).operators(), ["CONV_2D"]);
        assert_eq!((shrunk.case.ports().len(), shrunk.case.model.signatures()), (1, 1));
        tried += 1;
    }
    assert!(tried > 10, "{tried}");
}

const TILED: &str = r#"(
    version: 1,
    binding: c,
    model: Composed(
        inputs: [(name: "a", element: float32, shape: [1, 4, 4, 2], dynamic_axes: [1])],
        operators: [
            (takes: ["a"], does: Tile(axis: 1, times: 3), gives: ["t1"]),
            (takes: ["t1"], does: Unary("TANH"), gives: ["t2"]),
            (takes: ["t2"], does: Reverse(axis: -1), gives: ["t3"]),
        ],
        outputs: ["t3"],
    ),
    steps: [
        MapModel(model: 0),
        CreateInterpreter(interpreter: 0, model: 0),
        Resize(on: 0, input: 0, shape: [1, 7, 4, 2]),
        Allocate(on: 0),
    ],
)"#;

/// The shapes of the inputs after the case's resizes.
fn resized_shapes(case: &Case) -> Vec<Vec<i32>> {
    let mut shapes: Vec<Vec<i32>> = case.ports().into_iter().map(|port| port.shape).collect();
    for step in &case.steps {
        if let Step::Resize { input, shape, .. } = step {
            shapes[usize::from(*input)] = shape.clone();
        }
    }
    shapes
}

fn shape_at_tanh(case: &Case) -> Option<Vec<i32>> {
    let shapes = resized_shapes(case);
    let has_tanh = composed(case).operators().contains(&"TANH");
    composed(case).shape_at("t2", &shapes.iter().map(Vec::as_slice).collect::<Vec<_>>()).filter(|_| has_tanh)
}

#[test]
fn a_resize_follows_the_tensor_that_becomes_an_input() {
    let fails = |case: &Case| Ok::<_, Infallible>(shape_at_tanh(case).is_some_and(|shape| shape.get(1) == Some(&21)));
    let shrunk = shrink(Case::from_bytes(TILED.as_bytes()).unwrap(), 10_000, fails).unwrap().case;
    assert_eq!(composed(&shrunk).operators(), ["TANH"]);
    assert_eq!(shrunk.steps.last(), Some(&Step::Resize { on: 0, input: 0, shape: vec![1, 21, 1, 1] }));
    assert_eq!(shrunk.reach(&[]), Reach::Declared);
}

#[test]
fn a_resize_of_a_fixed_axis_is_declared_if_a_converter_could_have_left_it_open() {
    let case = Case::from_bytes(TILED.replace(", dynamic_axes: [1]", "").as_bytes()).unwrap();
    assert_eq!(case.reach(&[]), Reach::Any);
    let confined = case.clone().confined(Reach::Declared, &[]);
    assert_eq!((confined.reach(&[]), confined.steps), (Reach::Declared, case.steps));
}

#[test]
fn a_model_that_does_not_fit_together_is_refused_with_the_place() {
    for (right, wrong, error) in [
        ("axis: -1", "axis: -5", "operator 3 (REVERSE_V2) needs an axis that its tensor has"),
        ("takes: [\"t1\"]", "takes: [\"t3\"]", "operator 2 (TANH) needs the names of inputs"),
        ("TANH", "ADD", "operator 2 (ADD) needs an operator of its own family"),
        ("TANH", "tanh", "TFLite has no operator \"tanh\""),
        ("outputs: [\"t3\"]", "outputs: [\"a\"]", "the output \"a\" must be given by an operator"),
        ("[1, 4, 4, 2]", "[1, 4000, 4000, 2]", "the input \"a\" has a tensor of more than"),
    ] {
        let found = Case::from_bytes(TILED.replace(right, wrong).as_bytes()).unwrap_err().to_string();
        assert!(found.contains(error), "{found}");
    }
}

/// Every number of a model's text is set to values at the ends of its type in turn.
#[test]
fn no_number_makes_the_reader_panic() {
    let mut accepted = 0;
    for model in (0..150).map(Composed::draw) {
        let text = plain_use(&model).to_text().unwrap();
        for (place, _) in text
            .match_indices(|it: char| it.is_ascii_digit())
            .filter(|(place, _)| text[..*place].ends_with([' ', '[', '(']))
        {
            let rest = text[place..].trim_start_matches(|it: char| it.is_ascii_digit());
            for number in ["0", "-128", "127", "255", "2147483647"] {
                let case = Case::from_bytes(format!("{}{number}{rest}", &text[..place]).as_bytes());
                accepted += usize::from(case.is_ok_and(|case| case.model.to_bytes().is_some()));
            }
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
