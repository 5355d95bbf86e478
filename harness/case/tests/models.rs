//! Synthesised models keep their bytes, and variants are read in both spellings.

use case::Case;
use models::{Form, forms};
use sha2::Digest;

/// Written by release 0.1.0. A line has the hash of a model's file, and the model as a case gives it.
/// It holds every option of every form, four random variants of each, and odd edits.
const RELEASED: &str = include_str!("frozen/models-v1.tsv");

fn hash(bytes: &[u8]) -> String {
    format!("{:.12}", hex::encode(sha2::Sha256::digest(bytes)))
}

fn read(model: &str) -> Result<Case, String> {
    let text = format!("(version: 1, binding: c, model: {model}, steps: [MapModel(model: 0)])");
    Case::from_bytes(text.as_bytes()).map_err(|error| error.to_string())
}

fn convolution(edits: &str) -> Result<Case, String> {
    read(&format!("Operator(form: \"CONV_2D\", element: float32, edits: [{edits}])"))
}

fn released() -> impl Iterator<Item = (&'static str, Case)> {
    RELEASED.lines().map(|line| {
        let columns: Vec<&str> = line.split('\t').collect();
        (columns[0], read(columns[1]).unwrap_or_else(|error| panic!("{line}: {error}")))
    })
}

#[test]
fn every_released_model_keeps_its_bytes() {
    for (expected, case) in released() {
        assert_eq!(hash(&case.model.to_bytes().unwrap()), expected, "{:?}", case.model);
    }
}

#[test]
fn a_released_model_keeps_its_bytes_when_it_is_saved_again() {
    for (expected, case) in released() {
        for saved in [case.to_text().unwrap().into_bytes(), case.to_artifact().unwrap()] {
            let again = Case::from_bytes(&saved).unwrap();
            assert_eq!(hash(&again.model.to_bytes().unwrap()), expected, "{:?}", case.model);
        }
    }
}

/// The right side is what cases store, so its spelling must stay readable too.
#[test]
fn each_old_edit_is_read_as_its_structured_one() {
    let pairs = [
        (r#"Int("activation",1)"#, r#"SetOption(name: "fused_activation_function", value: Int(1))"#),
        (r#"Float("stride_w",0.5)"#, r#"SetOption(name: "stride_w", value: Float(0.5))"#),
        (r#"List("padding",[1,2])"#, r#"SetOption(name: "padding", value: List([1, 2]))"#),
        ("Type(Weights,'q')", "SetType(tensors: Weights, to: int8)"),
        ("Type(Own,'h')", "SetType(tensors: OfModelType, to: float16)"),
        ("Quantise(One(1),per_first_axis)", r#"SetQuantisation(tensors: Named("filter"), to: per_first_axis)"#),
        ("Flip(2)", r#"ToggleConstant(tensor: "bias")"#),
        ("Shape(0,[2,5])", r#"SetShape(tensor: "input", to: [2, 5])"#),
        ("Dimension(3,4)", "ReplaceSize(from: 3, to: 4)"),
        ("Operands(1,2,3)", r#"SetOperands(first: 1, last: 2, to: Named("output"))"#),
        ("Operands(2,2,-1)", "SetOperands(first: 2, last: 2, to: Omitted)"),
        ("Operands(2,2,9)", "SetOperands(first: 2, last: 2, to: Index(9))"),
        ("Inputs(2)", "SetInputCount(2)"),
        ("Outputs(0)", "SetOutputCount(0)"),
        ("Table(5)", r#"ReplaceOptions("Pool2DOptions")"#),
        ("Table(200)", "UnknownOptions(code: 200)"),
    ];
    for (old, new) in pairs {
        let case = read(&format!("Operator(form: {:?}, element: float32)", format!("CONV_2D [{old}]"))).unwrap();
        assert_eq!(case, convolution(new).unwrap());
        assert!(case.to_text().unwrap().contains(&format!("edits: [{new}]")), "{}", case.to_text().unwrap());
    }
}

#[test]
fn a_mistake_in_an_edit_is_named() {
    let too_many = ["SetInputCount(2)"; 17].join(",");
    let mistakes = [
        (r#"ToggleConstant(tensor: "kernel")"#, "no tensor \"kernel\"; it has input, filter, bias, output"),
        (r#"SetOperands(first: 0, last: 0, to: Named("kernel"))"#, "no tensor \"kernel\""),
        (r#"SetOption(name: "activation", value: Int(1))"#, "no option \"activation\"; it has padding, stride_w"),
        (r#"ReplaceOptions("Pool")"#, "no table of options \"Pool\""),
        (r#"SetShape(tensor: "input", to: [100, 100])"#, "at most 4096 elements"),
        (r#"SetShape(tensor: "input", to: [-1])"#, "no negative size"),
        ("Warp(1)", "Warp"),
        (&too_many, "at most 16 edits"),
    ];
    for (edits, cause) in mistakes {
        let error = convolution(edits).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let old_spelling = |form: &str| read(&format!("Operator(form: {form:?}, element: float32)")).unwrap_err();
    assert!(old_spelling("POW [Warp(1)]").contains("an edit of POW is not known"));
    assert!(old_spelling("POW [Type(Own,'z')]").contains("a type is one of the letters"));
    assert!(old_spelling("NOPE [Flip(0)]").contains("no form \"NOPE\""));
}

/// Stored cases name forms and their tensors. So a line of `forms.txt` never changes, and a new form adds one.
#[test]
fn every_form_is_as_its_line_records_it() {
    let line = |form: &Form| {
        let bytes: Vec<u8> = form.models().flat_map(|model| model.to_bytes().unwrap()).collect();
        format!("{} {} {}", form.name, hash(&bytes), form.tensor_names().join(" "))
    };
    let now: Vec<String> = forms().iter().map(line).collect();
    let recorded: Vec<&str> = include_str!("forms.txt").lines().collect();
    let changed: Vec<&str> = recorded.iter().copied().filter(|line| now.iter().all(|other| other != line)).collect();
    assert!(changed.is_empty(), "these forms have changed or gone:\n{}", changed.join("\n"));
    let new: Vec<&str> = now.iter().map(String::as_str).filter(|line| !recorded.contains(line)).collect();
    assert!(new.is_empty(), "add these lines to tests/forms.txt:\n{}", new.join("\n"));
}

#[test]
fn no_two_forms_share_a_name() {
    let names: std::collections::HashSet<&str> = forms().iter().map(|form| form.name).collect();
    assert_eq!(names.len(), forms().len());
}
