//! `inspect`, and models inside archives.

use schema::{BuiltinOperator, Model, Operator, OperatorCode, SubGraph, Writer};
use serde_json::json;
use zip::CompressionMethod::{Deflated, Stored};

use crate::support::{Scratch, json, model_bytes};

#[test]
fn a_model_is_listed_with_its_sizes_and_signature() {
    let scratch = Scratch::new();
    let model = json(0, &[&"inspect", &scratch.file("m.tflite", model_bytes(&[2, 5]))])["models"][0].take();
    let input = &model["inputs"][0];
    assert_eq!(json!([input["type"], input["bytes"], input["shape_signature"]]), json!(["int32", 40, [-1, -1]]));
    assert_eq!(
        json!([model["signatures"][0]["key"], model["operators"][0]["name"]]),
        json!(["serving_default", "ADD"])
    );
    let pointer = scratch.file("p.tflite", "version https://git-lfs.github.com/spec/v1\n");
    assert_eq!(json(2, &[&"inspect", &pointer])["models"][0]["problems"][0]["id"], "lfs_pointer");
}

#[test]
fn an_apk_tells_how_each_model_lies_in_it() {
    let (scratch, model) = (Scratch::new(), model_bytes(&[4]));
    let entries = [
        ("assets/a.tflite", Stored, 4, &model[..]),
        ("assets/odd.tflite", Stored, 1, &model),
        ("assets/renamed.bin", Deflated, 1, &model),
        ("classes.dex", Stored, 1, b"dex"),
    ];
    let apk = scratch.archive("app.apk", &entries);
    let answer = json(0, &[&"inspect", &apk]);
    let found: Vec<_> = answer["models"].as_array().unwrap().iter().map(|it| it["problems"][0]["id"].clone()).collect();
    assert_eq!(json!(found), json!([null, "misaligned", "compressed"]));

    let one = json(0, &[&"inspect", &format!("{}!assets/renamed.bin", apk.display())]);
    assert_eq!(json!([one["models"][0]["inputs"][0]["bytes"], one["models"][1]]), json!([16, null]));
    // A library is packed anew when the app is built.
    let aar = scratch.archive("lib.aar", &[("classes.jar", Stored, 1, b""), entries[2]]);
    let model = json(0, &[&"inspect", &aar])["models"][0].take();
    assert_eq!(json!([model["archive"]["compressed"], model["problems"]]), json!([true, []]));
}

#[test]
fn a_bad_archive_is_refused_with_its_cause() {
    let (scratch, model) = (Scratch::new(), model_bytes(&[4]));
    let error = |path: &std::path::Path| json(2, &[&"inspect", &path])["error"].as_str().unwrap().to_owned();
    assert!(error(&scratch.archive("none.apk", &[("a.txt", Stored, 1, b"text")])).contains("holds no TFLite model"));
    let mut bytes = std::fs::read(scratch.archive("a.apk", &[("m.tflite", Stored, 4, &model)])).unwrap();
    assert!(error(&scratch.file("cut.apk", &bytes[..bytes.len() / 2])).contains("no whole zip archive"));
    bytes[200] ^= 1;
    assert!(error(&scratch.file("flipped.apk", &bytes)).contains("m.tflite is damaged"));
    let huge = std::fs::File::options().write(true).open(scratch.path("a.apk")).unwrap();
    huge.set_len(triage::limits::ARCHIVE_BYTES + 1).unwrap();
    assert!(error(&scratch.path("a.apk")).contains("limit"));
}

/// A model whose one operator asks for a version that 2.14 does not have, and `current` does.
fn model_with_a_newer_version() -> Vec<u8> {
    let mut out = Writer::default();
    let code = out.table().set(OperatorCode::BUILTIN_CODE, BuiltinOperator::FULLY_CONNECTED);
    let code = code.set(OperatorCode::VERSION, 12).end();
    let used = out.table().set(Operator::OPCODE_INDEX, 0).end();
    let (codes, operators) = (out.tables(&[code]), out.tables(&[used]));
    let graph = out.table().set(SubGraph::OPERATORS, operators).end();
    let graphs = out.tables(&[graph]);
    let root = out.table().set(Model::OPERATOR_CODES, codes).set(Model::SUBGRAPHS, graphs).end();
    out.finish(root)
}

#[test]
fn an_operators_version_decides_which_runtimes_load_a_model() {
    let scratch = Scratch::new();
    let (newer, plain) =
        (scratch.file("n.tflite", model_with_a_newer_version()), scratch.file("p.tflite", model_bytes(&[4])));
    let model = json(0, &[&"inspect", &"--runtime=2.14", &newer])["models"][0].take();
    let loads: Vec<_> =
        model["runtimes"].as_array().unwrap().iter().map(|it| json!([it["name"], it["loads"]])).collect();
    assert_eq!(
        json!([model["problems"][0]["id"], loads]),
        json!(["operator_version", [["2.14", false], ["current", true]]])
    );
    json(1, &[&"inspect", &"--strict", &"--runtime=2.14", &newer]);
    json(0, &[&"inspect", &"--strict", &newer]);
    json(0, &[&"inspect", &"--strict", &plain]);
    json(1, &[&"inspect", &"--strict", &scratch.file("cut.tflite", &model_bytes(&[4])[..100])]);
}
