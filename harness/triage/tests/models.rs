//! Reading a model, and what a model or a mapping adds to a diagnosis. The expectations are model-labelled.

use std::io::Cursor;

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset, field_index_to_field_offset as slot};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use triage::model::Model;
use triage::{Error, HypothesisId, Mapping, Report};

type Link = WIPOffset<UnionWIPOffset>;
/// A name, a type's code, and a shape with -1 for what is dynamic.
type Port<'a> = (&'a str, u8, &'a [i32]);
const FLOAT: u8 = 0;
const UINT8: u8 = 3;

fn table(out: &mut FlatBufferBuilder, bytes: &[(u16, u8)], links: &[(u16, Link)]) -> Link {
    let start = out.start_table();
    bytes.iter().for_each(|&(field, byte)| out.push_slot_always(slot(field), u32::from(byte)));
    links.iter().for_each(|&(field, link)| out.push_slot_always(slot(field), link));
    out.end_table(start).as_union_value()
}

/// A file with these inputs and outputs, 1000 bytes of weights, and one use of each operator.
fn file(inputs: &[Port], outputs: &[Port], operators: &[(u8, &str)]) -> Vec<u8> {
    let out = &mut FlatBufferBuilder::new();
    let weights = out.create_vector(&[7u8; 1000]).as_union_value();
    let buffers = [table(out, &[], &[(0, weights)])];
    let (mut tensors, mut codes, mut uses) = (Vec::new(), Vec::new(), Vec::new());
    for (name, element, signature) in inputs.iter().chain(outputs) {
        let shape: Vec<i32> = signature.iter().map(|size| size.abs()).collect();
        let (shape, signature) =
            (out.create_vector(&shape).as_union_value(), out.create_vector(signature).as_union_value());
        let name = out.create_string(name).as_union_value();
        tensors.push(table(out, &[(1, *element)], &[(0, shape), (3, name), (7, signature)]));
    }
    for (index, (code, name)) in operators.iter().enumerate() {
        let name = out.create_string(name).as_union_value();
        codes.push(table(out, &[(3, *code)], &[(1, name)]));
        uses.push(table(out, &[(0, index as u8)], &[]));
    }
    let indices: Vec<i32> = (0..tensors.len() as i32).collect();
    let [inputs, outputs] =
        [&indices[..inputs.len()], &indices[inputs.len()..]].map(|it| out.create_vector(it).as_union_value());
    let [tensors, codes, uses, buffers] =
        [&tensors[..], &codes, &uses, &buffers].map(|it| out.create_vector(it).as_union_value());
    let graphs = [table(out, &[], &[(0, tensors), (1, inputs), (2, outputs), (3, uses)])];
    let graphs = out.create_vector(&graphs).as_union_value();
    let root = table(out, &[], &[(1, codes), (2, graphs), (4, buffers)]);
    out.finish(root, Some("TFL3"));
    out.finished_data().to_vec()
}

fn read(bytes: &[u8]) -> Model {
    Model::read(Cursor::new(bytes)).unwrap()
}

fn problems(bytes: &[u8]) -> Vec<&'static str> {
    read(bytes).problems.iter().map(|problem| problem.id).collect()
}

fn report(text: &str) -> Report {
    let mut found = None;
    triage::scan(text.as_bytes(), |report| found = Some(report)).unwrap();
    found.unwrap()
}

fn diagnosed(text: &str, inputs: &[Port], outputs: &[Port]) -> Report {
    let mut report = report(text);
    triage::diagnose(&mut report, &[read(&file(inputs, outputs, &[]))]);
    report
}

fn copying(tensor: u64, buffer: u64) -> String {
    format!("Cannot copy to a TensorFlowLite tensor (x) with {tensor} bytes from a Java Buffer with {buffer} bytes.")
}

#[test]
fn tensors_and_operators_are_listed() {
    let model = read(&file(&[("x", FLOAT, &[-1, 8, 3])], &[("y", UINT8, &[1, 10])], &[(3, ""), (150, "")]));
    assert_eq!((model.inputs[0].bytes, model.inputs[0].is_dynamic()), (Some(96), true));
    assert_eq!((model.outputs[0].element, model.outputs[0].is_dynamic()), ("uint8", false));
    assert_eq!(
        model.operators.iter().map(|it| (&*it.name, it.count)).collect::<Vec<_>>(),
        [("CONV_2D", 1), ("GELU", 1)]
    );
    assert!(model.problems.is_empty());
}

#[test]
fn what_is_wrong_with_a_file_is_named() {
    let operators = [(32, "Convolution2DTransposeBias"), (32, "FlexErf"), (200, "")];
    assert_eq!(problems(&file(&[], &[], &operators)), ["custom_operator", "flex_operator", "newer_operator"]);
    assert!(problems(&file(&[], &[], &[(32, "TFLite_Detection_PostProcess")])).is_empty());
    assert_eq!(problems(b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"), ["lfs_pointer"]);
    assert_eq!(problems(b""), ["empty"]);
    assert_eq!(problems(b"<!DOCTYPE html>"), ["not_a_model"]);
    let whole = file(&[("x", FLOAT, &[4])], &[], &[(0, "")]);
    for length in 8..whole.len() {
        assert_eq!(problems(&whole[..length]), ["truncated"], "{length}");
    }
}

#[test]
fn a_damaged_model_gives_an_answer_and_no_panic() {
    let (whole, mut rng) =
        (file(&[("x", FLOAT, &[1, 4, 4, 3])], &[("y", FLOAT, &[1, 2])], &[(0, "")]), SmallRng::seed_from_u64(1));
    let mut broken = 0;
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        (0..3).for_each(|_| bytes[rng.random_range(0..whole.len() - 1000)] = rng.random());
        let model = read(&bytes);
        broken += usize::from(!model.is_whole());
        triage::diagnose(&mut report(&copying(192, 48)), &[model]);
    }
    assert!((500..2900).contains(&broken), "{broken}");
}

#[test]
fn the_model_decides_between_two_causes_of_one_message() {
    let ids = |report: &Report| (report.hypotheses[0].id, report.ruled_out.iter().map(|it| it.id).collect::<Vec<_>>());
    let message = copying(4_915_200, 1_228_800);
    let (best, ruled_out) = ids(&diagnosed(&message, &[("x", FLOAT, &[1, 640, 640, 3])], &[]));
    assert!(best == HypothesisId::ElementType && ruled_out.contains(&HypothesisId::Batch), "{best} {ruled_out:?}");
    let (best, ruled_out) = ids(&diagnosed(&message, &[("x", UINT8, &[4, 640, 640, 3])], &[]));
    assert!(best == HypothesisId::Batch && ruled_out.contains(&HypothesisId::ElementType), "{best} {ruled_out:?}");
}

#[test]
fn the_model_names_the_tensor_and_the_difference() {
    let cases: [(u64, u64, &[Port], &str); 5] = [
        (1_769_472, 1_732_800, &[("x", FLOAT, &[1, 384, 384, 3])], "stride_rounding"),
        (602_112, 200_704, &[("x", FLOAT, &[1, 3, 224, 224])], "channels"),
        (12, 602_112, &[("x", FLOAT, &[1, -1, -1, 3])], "not_resized"),
        (62_400, 64_000, &[("x", FLOAT, &[15_600])], "sequence_length"),
        (40, 160, &[("x", FLOAT, &[1, 10]), ("boxes", FLOAT, &[1, 10, 4])], "output_order"),
    ];
    for (tensor, buffer, inputs, best) in cases {
        let report = diagnosed(&copying(tensor, buffer), inputs, &[]);
        assert_eq!((&*report.hypotheses[0].id.to_string(), &*report.tensors[0].tensor.name), (best, "x"));
    }
    let other = diagnosed(&copying(40, 160), &[("x", FLOAT, &[7])], &[]);
    assert!(other.tensors.is_empty() && other.collect_next[0].contains("no input or output"));
}

#[test]
fn the_model_tells_which_way_a_copy_went() {
    let crash = include_str!("../../../corpora/reports/android-memcpy.txt");
    let (image, scores): (Port, Port) = (("image", UINT8, &[1, 224, 224, 3]), ("scores", FLOAT, &[1, 10]));
    assert_eq!(diagnosed(crash, &[image], &[scores]).hypotheses[0].id, HypothesisId::BufferReleased);
    assert_eq!(diagnosed(crash, &[scores], &[image]).hypotheses[0].id, HypothesisId::ClosedDuringUse);
}

#[test]
fn a_mapping_restores_names_and_admits_doubt() {
    let text = "# compiler: R8\r\norg.tensorflow.lite.TensorImpl -> a.b:\r\n    \
                1:4:boolean isBuffer(java.lang.Object):90:93 -> c\r\n    1:4:void copyTo(java.lang.Object):10:13 -> c\r\n    \
                5:9:void setTo(java.lang.Object):20:24 -> c\r\n    void close() -> d\r\n";
    let mapping = Mapping::read(text.as_bytes()).unwrap();
    let restored = |function: &str, line| {
        let mut frame = triage::Frame { function: Some(function.into()), line, ..Default::default() };
        mapping.restore(&mut frame);
        frame.function.unwrap().replace("org.tensorflow.lite.", "")
    };
    assert_eq!(restored("a.b.d+12", None), "TensorImpl.close+12");
    assert_eq!(restored("a.b.c", Some(6)), "TensorImpl.setTo");
    assert_eq!(restored("a.b.c", None), "TensorImpl.copyTo or TensorImpl.setTo");
    assert_eq!(restored("x.y.z", None), "x.y.z");
    assert!(matches!(Mapping::read(&b"all is well\n"[..]), Err(Error::NotMapping)));
}
