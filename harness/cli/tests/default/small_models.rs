//! A user's model, cut down and made up by `minimize` and for a bundle.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::bundle::{export, holding, replay, unzipped};
use crate::support::own::{composed, graph_of, issue_of, path_in};
use crate::support::{Args, START, Scratch, checkout, count, joined, json, planted_in, regression};

const UNMAPPED: &str = "UnmapModel(model: 0, bytes_only: true), Invoke(on: 0, with: [])";

/// The `model` of `minimize`, once the small case is seen to hold.
#[track_caller]
fn minimize(scratch: &Scratch, case: &Path, more: Args) -> Value {
    let small = scratch.path("small.ron");
    let model = json(0, &joined(&[&"minimize", &case, &"--out", &small], more))["model"].take();
    json(0, &joined(&[&"run", &small], more));
    model
}

fn case_on(scratch: &Scratch, model: &[u8], steps: &str) -> PathBuf {
    scratch.case(&scratch.named("private.tflite", model), steps)
}

/// Stretches of 12 bytes that are not mostly alike, as weights are and as lists of small numbers are not.
fn runs(bytes: &[u8]) -> HashSet<&[u8]> {
    bytes.windows(12).filter(|run| HashSet::<_>::from_iter(run.iter().filter(|&&byte| byte > 40)).len() > 7).collect()
}

#[test]
fn no_name_and_no_run_of_weights_gets_into_a_bundle_that_runs_with_no_argument() {
    let scratch = Scratch::new();
    let real = std::fs::read(checkout(".kit/models/face_detection_short_range.tflite")).unwrap();
    let (bundle, answer) =
        export(&scratch, &case_on(&scratch, &real, &format!("{START}, {UNMAPPED}")), "host-asan", &[]);
    assert!(answer["model"]["operators_before"] == 164 && count(&answer["model"]["operators_after"]) <= 3, "{answer}");
    assert_eq!(replay(&unzipped(&bundle, &scratch), &[], None), 0);
    assert!(issue_of(&bundle).contains("This is all that it reveals"));

    let inspected = json(0, &[&"inspect", &scratch.path("private.tflite")]);
    let tensors = ["outputs", "tensors"].iter().flat_map(|side| inspected["models"][0][side].as_array().unwrap());
    let names = tensors.filter_map(|tensor| tensor["name"].as_str()).filter(|name| name.len() > 8);
    std::fs::remove_dir_all(bundle.join("lib")).unwrap();
    for name in names.step_by(9).chain(["private.tflite", "TFLITE_METADATA", "keras2tflite"]) {
        assert_eq!(holding(&bundle, name.as_bytes()), [""; 0], "{name}");
    }
    let small = std::fs::read(bundle.join("src/model.tflite")).unwrap();
    assert!(runs(&real).len() > 10_000 && runs(&real).is_disjoint(&runs(&small)));
}

#[test]
fn a_whole_real_model_keeps_no_run_of_its_weights_and_still_runs_once_it_is_made_up() {
    let scratch = Scratch::new();
    let real = std::fs::read(checkout(".kit/models/face_detection_full_range_sparse.tflite")).unwrap();
    let (model, real_runs) = (graph_of(&real), runs(&real));
    assert!(model.describe().contains("sparse") && !real_runs.is_disjoint(&runs(&model.to_bytes())));
    let made_up = model.made_up().to_bytes();
    assert!(real_runs.is_disjoint(&runs(&made_up)));
    let case = case_on(&scratch, &made_up, &format!("{START}, Invoke(on: 0, with: [])"));
    assert_eq!(json(0, &[&"run", &case])["results"][0]["outcome"], "clean");
}

#[test]
fn every_quantised_form_still_runs_once_it_is_made_up() {
    let scratch = Scratch::new();
    let is_quantised =
        |model: &models::Model| matches!(model.element(), Some(models::Element::Int8 | models::Element::Uint8));
    let forms = models::forms()
        .iter()
        .filter(|form| ["CONV", "FULLY", "SOFTMAX", "LOGISTIC", "ADD", "POOL"].iter().any(|it| form.name.contains(it)));
    for (number, model) in forms.flat_map(models::Form::models).filter(is_quantised).enumerate() {
        let file =
            scratch.named(&format!("{number}.tflite"), &graph_of(&model.to_bytes().unwrap()).made_up().to_bytes());
        let values = format!("{:?}", Vec::from_iter(model.ports().into_iter().map(|port| port.usual)));
        let text = format!(
            "(version: 2, binding: c, model: {file}, steps: [{START}, Invoke(on: 0, with: {values})], expect: Clean)"
        );
        scratch.file(&format!("{number}.ron"), text);
    }
    assert!(json(0, &[&"run", &scratch.path(""), &"--profile=host-guard"])["results"].as_array().unwrap().len() > 20);
}

/// 2.14 divides whole numbers by zero.
const DIVISION: &str = r#"Binary(operator: "DIV")"#;

/// A composed model never divides by what may be zero. So this one multiplies, until its file's table of codes is changed.
fn dividing(fields: &str) -> Vec<u8> {
    let multiplying = composed(&fields.replace("DIV", "MUL"));
    let [from, to] = [schema::BuiltinOperator::MUL, schema::BuiltinOperator::DIV].map(|code| code as u8);
    let with_byte_changed =
        |(place, _): (usize, &u8)| [&multiplying[..place], &[to], &multiplying[place + 1..]].concat();
    let divides = |bytes: &Vec<u8>| {
        graph::Model::read(std::io::Cursor::new(bytes))
            .is_ok_and(|model| model.operators().any(|it| it.origin.name == "DIV"))
    };
    multiplying.iter().enumerate().filter(|(_, byte)| **byte == from).map(with_byte_changed).find(divides).unwrap()
}

#[test]
fn a_fault_is_followed_into_a_loop() {
    let scratch = Scratch::new();
    let model = dividing(&format!(
        r#"inputs: [(name: "a", element: int32, shape: [20])], operators: [
            (takes: ["a"], does: Unary("NEG"), gives: ["b"]),
            (takes: ["b"], does: While(rounds: 2, body: [Unary("NEG"), {DIVISION}, Unary("NEG")]), gives: ["c"]),
            (takes: ["c"], does: Unary("NEG"), gives: ["d"]),
        ], outputs: ["d"]"#
    ));
    let small = minimize(&scratch, &case_on(&scratch, &model, &format!("{START}, Invoke(on: 0, with: [])")), &[]);
    assert_eq!(
        json!([small["operators_after"], small["operators"][0]["name"], small["keeps_weights"]]),
        json!([1, "DIV", false])
    );
    assert!(count(&small["operators"][0]["subgraph"]) > 0 && count(&small["operators_before"]) > 6);
}

#[test]
fn a_fault_in_another_signature_is_moved_onto_the_main_graph() {
    let scratch = Scratch::new();
    let model = dividing(&format!(
        r#"inputs: [(name: "a", element: int32, shape: [20])], operators: [
            (takes: ["a"], does: Unary("NEG"), gives: ["b"]), (takes: ["b", "b"], does: {DIVISION}, gives: ["c"]),
        ], outputs: ["b"], other_signatures: [["c"]]"#
    ));
    let steps = "MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0), OpenRunner(runner: 1, interpreter: 0, signature: 1),
                 Allocate(on: 1), Invoke(on: 1, with: [])";
    let small = minimize(&scratch, &case_on(&scratch, &model, steps), &[]);
    assert_eq!(
        json!([small["operators_after"], small["operators"]]),
        json!([1, [{"index": 1, "name": "DIV", "subgraph": 1}]])
    );
}

#[test]
fn a_variable_stays_with_the_operator_that_needs_it() {
    let scratch = Scratch::new();
    let mut case = crate::support::read(&regression("read-variable-maximum-sigsegv"));
    let bytes = case.model.to_bytes().unwrap();
    case.model = crate::support::read(&case_on(&scratch, &bytes, START)).model;
    let small = minimize(&scratch, &scratch.file("case.ron", case.to_text().unwrap()), &[]);
    let file = std::fs::read(path_in(&small["file"])).unwrap();
    assert!(graph_of(&file).describe().contains("READ_VARIABLE") && small["keeps_weights"] == false, "{small}");
    assert_eq!(holding(&scratch.path(""), b"state_8"), ["private.tflite"]);
}

#[test]
fn weights_that_a_planted_fault_needs_stay_out_and_the_answer_says_so() {
    let scratch = Scratch::new();
    let fields = r#"inputs: [(name: "a", element: float32, shape: [4])], outputs: ["b"],
                    operators: [(takes: ["a"], does: Binary(operator: "ADD", constant: scalar), gives: ["b"])]"#;
    let mut model = graph_of(&composed(fields)).made_up().to_bytes();
    let weight = model.windows(4).position(|bytes| bytes == 0.375f32.to_le_bytes()).unwrap();
    model[weight..weight + 4].copy_from_slice(&1234.5f32.to_le_bytes());
    let (case, library) = (
        case_on(&scratch, &model, &format!("{START}, Invoke(on: 0, with: [])")),
        planted_in(&scratch, "crash_on_large_output", std::env::consts::ARCH, "asan"),
    );
    crate::support::link_dependencies(&scratch);
    let on_planted: Args = &[&"--profile=host-asan", &"--runtime", &library];
    assert_eq!(minimize(&scratch, &case, on_planted)["keeps_weights"], true);

    let out = scratch.path("bundle");
    let answer = json(0, &joined(&[&"export", &case, &"--out", &out], on_planted));
    assert_eq!(answer["model"]["left_out_because"], "the fault needs its real weights");
    assert_eq!(holding(&out, &1234.5f32.to_le_bytes()), [""; 0]);
    assert_eq!(replay(&out, &[], Some(&library)), 2);
    assert_eq!(replay(&out, &[&scratch.file("other.tflite", b"another file")], Some(&library)), 2);
    assert_eq!(replay(&out, &[&scratch.path("private.tflite")], Some(&library)), 0);
}

#[test]
fn data_is_made_up_unless_the_fault_needs_it() {
    let fields = format!(
        r#"inputs: [(name: "a", element: int32, shape: [20])], operators: [(takes: ["a", "a"], does: {DIVISION}, gives: ["b"])], outputs: ["b"]"#
    );
    for (ending, keeps_data) in
        [("Invoke(on: 0)", true), ("ReleaseBuffer(buffer: 0), CopyIn(buffer: 0, on: 0, input: 0)", false)]
    {
        let scratch = Scratch::new();
        let data = scratch.named("private.bin", &[b"secret data!".as_slice(), &[0; 68]].concat());
        let steps = format!(
            "{START}, MakeBuffer(buffer: 0, size: Exact(0, Input(0)), contents: {data}), CopyIn(buffer: 0, on: 0, input: 0), {ending}"
        );
        let out = scratch.path("bundle");
        let answer = json(0, &[&"export", &case_on(&scratch, &composed(&fields), &steps), &"--out", &out]);
        assert_eq!(
            (&answer["model"]["keeps_data"], out.join("left-out.sha256").exists()),
            (&keeps_data.into(), keeps_data)
        );
        assert_eq!(holding(&out, b"secret data"), [""; 0]);
    }
}

#[test]
fn the_small_model_never_takes_the_place_of_the_users() {
    let scratch = Scratch::new();
    let real = crate::support::model_bytes(&[64]);
    let case = case_on(&scratch, &real, &format!("{START}, {UNMAPPED}"));
    let answer = json(0, &[&"minimize", &case, &"--force", &"--out", &scratch.path("private.ron")]);
    assert_eq!(std::fs::read(scratch.path("private.tflite")).unwrap(), real);
    assert_ne!(std::fs::read(path_in(&answer["model"]["file"])).unwrap(), real);
}

#[test]
fn the_bundle_of_a_message_does_not_repeat_the_name_of_its_tensor() {
    let scratch = Scratch::new();
    let mut model = models::Synthetic::new(models::Graph::Increment, models::Element::Float32, vec![1, 8, 8, 3]);
    model.names = vec!["secret_scan".into()];
    let said = "java.lang.IllegalArgumentException: Cannot copy to a TensorFlowLite tensor (secret_scan) with 768 bytes from a Java Buffer with 192 bytes.";
    let (report, model, out) =
        (scratch.file("r.txt", said), scratch.file("m.tflite", model.to_bytes()), scratch.path("out"));
    let answer = json(0, &[&"reproduce", &report, &"--model", &model, &"--profile=host-asan", &"--out", &out]);
    let bundle = path_in(&answer["reproductions"][0]["bundle"]);
    assert!(issue_of(&bundle).contains("the tensor is float32"), "{}", issue_of(&bundle));
    assert_eq!(holding(&bundle, b"secret_scan"), [""; 0]);
}
