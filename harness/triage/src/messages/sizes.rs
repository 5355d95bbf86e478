//! The messages that give two sizes, shapes or types: those of each binding, and of tf.data.

use super::Line;
use crate::Language::{self, C, Dart, Java, Javascript, Python, Swift};
use crate::patterns::{Found, Pattern};
use crate::report::{Detail, clipped};
use crate::{Kind, Phase, Report};

pub(super) const PATTERNS: &[Pattern<Line>] = &[
    (
        r"C?annot (?:copy|convert) (?<way>to|from|between) a TensorFlowLite (?:tensor|buffer)(?: \((?<name>.*)\))? with (?<tensor>[0-9]+) bytes (?:from|to|and) a (?:Java Buffer|ByteBuffer) with (?<buffer>[0-9]+) b",
        |found| bytes(found, Java),
    ),
    (
        r"C?annot (?:copy|convert) (?<way>to|from|between) a TensorFlowLite tensor(?: \((?<name>.*)\))? with shape \[(?<tensor>[0-9, ]*)\] (?:from|to|and) a [Jj]ava object with shape \[(?<buffer>[0-9, ]*)\]",
        |found| shapes(found, Java),
    ),
    (
        r"S?hape of (?<way>output) target \[(?<buffer>[0-9, ]*)\] does not match with the shape of the Tensor \[(?<tensor>[0-9, ]*)\]",
        |found| shapes(found, Java),
    ),
    (
        r"C?annot convert (?:between a|an?) TensorFlowLite tensor with type (?<tensor>[A-Z0-9]+) (?:and|to) a Java object of type .*type (?<buffer>[A-Z0-9]+)",
        |found| types(found, Java),
    ),
    (
        r"cannot (?<way>write|fill a) Java array of (?<buffer>[0-9]+) bytes (?:to|with a) Tensor of (?<tensor>[0-9]+) b",
        |found| bytes(found, Java),
    ),
    (r"[0-9]+-th (?<way>input) should have (?<tensor>[0-9]+) bytes, but found (?<buffer>[0-9]+) b", |found| {
        bytes(found, Java)
    }),
    (r"[0-9]+-th (?<way>input) should have (?<tensor>[0-9]+) dimensions, but found (?<buffer>[0-9]+)", |found| {
        detailed(found, Java, Detail::Ranks { tensor: found.number("tensor")?, buffer: found.number("buffer")? })
    }),
    (
        r"C?annot (?:copy|convert) (?<way>to|from|between) a(?:$| TensorFlowLite(?: [a-z]+(?: \(.*\))? with (?:(?<bytes>[0-9]+) b|shape \[(?<shape>[0-9, ]*)\]))?.*)",
        |found| {
            if found.all().contains("tensor with type ") {
                return None;
            }
            let (tensor_bytes, tensor_shape) = (found.number("bytes"), shape(found, "shape"));
            message(Report { detail: Detail::CutOff, tensor_bytes, tensor_shape, ..mismatch(found, Java) })
        },
    ),
    (r"(?<way>Input) [0-9]+ should have (?<tensor>[0-9]+) bytes, but found (?<buffer>[0-9]+) b", |found| {
        bytes(found, Java)
    }),
    (
        r"T?he size of byte buffer and the shape do not match\. Expected: (?<tensor>[0-9]+) Actual: (?<buffer>[0-9]+)",
        |found| bytes(found, Java),
    ),
    (r"T?he size of byte buffer and the shape do not match.*", |found| detailed(found, Java, Detail::None)),
    (r"j?ava\.nio\.Buffer(?:Over|Under)flowException", |found| {
        message(Report { detail: Detail::BufferOverflow, usual_phase: None, ..mismatch(found, Java) })
    }),
    (
        r"C?annot set tensor: Dimension mismatch\. Got (?<buffer>[0-9]+) but expected (?<tensor>[0-9]+) for (?:dimension (?<axis>[0-9]+) of )?input [0-9]*",
        |found| {
            let (tensor, buffer) = (found.number("tensor")?, found.number("buffer")?);
            let detail = found.number("axis").map_or(Detail::Ranks { tensor, buffer }, |axis| Detail::Dimension {
                axis,
                tensor,
                buffer,
            });
            detailed(found, Python, detail)
        },
    ),
    (
        r"C?annot set tensor: Got (?:value|tensor) of type (?<buffer>[A-Z0-9]+) but expected type (?<tensor>[A-Z0-9]+)(?: for input [0-9]+(?:, name: (?<name>[^ ]+))?)?",
        |found| types(found, Python),
    ),
    (r"C?annot set tensor:(?: *$| [DG].*)", |found| detailed(found, Python, Detail::CutOff)),
    (r"numpy array had (?<buffer>[0-9]+) bytes but expected (?<tensor>[0-9]+) b", |found| bytes(found, Python)),
    (
        r"I?nput tensor (?:at index|with input name) \(.*\) expects data size \((?<tensor>[0-9]+)\), but got \((?<buffer>[0-9]+)\)",
        |found| bytes(found, Swift),
    ),
    (r"[iI]nvalidTensorDataCount\((?:provided: )?(?<buffer>[0-9]+), (?:required: )?(?<tensor>[0-9]+)\)", |found| {
        bytes(found, Swift)
    }),
    // LiteRT says the same of a write and of a read.
    (
        r"TensorBuffer host memory buffer size is smaller than the given data size, (?<tensor>[0-9]+) vs (?<buffer>[0-9]+)",
        |found| bytes(found, C),
    ),
    (r"TensorBuffer host memory buffer size is smaller.*", |found| detailed(found, C, Detail::CutOff)),
    (r"P?rovided data count (?<buffer>[0-9]+) must match the required count (?<tensor>[0-9]+)", |found| {
        bytes(found, Swift)
    }),
    (
        r"O?(?<way>utput) object shape mismatch, interpreter returned output of shape: \[(?<tensor>[0-9, ]*)\] while shape of output provided as argument in run is: \[(?<buffer>[0-9, ]*)\]",
        |found| shapes(found, Dart),
    ),
    (r"O?(?<way>utput) object shape mismatch.*", |found| detailed(found, Dart, Detail::CutOff)),
    (r"P?rovided data count [0-9].*", |found| detailed(found, Swift, Detail::CutOff)),
    (r"B?ad state: failed precondition", |found| {
        message(Report { detail: Detail::Precondition, usual_phase: None, ..mismatch(found, Dart) })
    }),
    (
        r"I?nput Buffer size \((?<buffer>[0-9]+)\) does not match the Input Tensor's expected size \((?<tensor>[0-9]+)\)",
        |found| bytes(found, Javascript),
    ),
    (
        r"C?annot add tensor to the batch: number of elements does not match\. +Shapes are: \[tensor\]: \[(?<one>[0-9, ]*)\], \[batch\]: \[(?<other>[0-9, ]*)\]",
        batch,
    ),
    (
        r"C?annot batch tensors with different shapes in component [0-9]+\. First element had shape \[(?<one>[0-9, ]*)\] and element [0-9]+ had shape \[(?<other>[0-9, ]*)\]",
        batch,
    ),
    (r"C?annot (?:add tensor to the batch|batch tensors with different shapes).*", |found| {
        message(Report {
            kind: Kind::BatchMismatch,
            detail: Detail::CutOff,
            is_input: None,
            usual_phase: None,
            ..mismatch(found, Python)
        })
    }),
];

fn mismatch(found: &Found, language: Language) -> Report {
    Report {
        kind: Kind::SizeMismatch,
        language,
        message: Some(clipped(found.all())),
        wording: clipped(found.all()),
        usual_phase: Some(Phase::Copy),
        tensor_name: found.text("name").map(clipped),
        is_input: match found.text("way") {
            Some("between") => None,
            Some(way) => Some(matches!(way, "to" | "input" | "Input" | "write")),
            None => matches!(language, Python | Swift | Javascript).then_some(true),
        },
        ..Report::default()
    }
}

fn message(report: Report) -> Option<Line> {
    Some(report.into())
}

fn detailed(found: &Found, language: Language, detail: Detail) -> Option<Line> {
    message(Report { detail, ..mismatch(found, language) })
}

fn bytes(found: &Found, language: Language) -> Option<Line> {
    let (tensor, buffer) = (found.number("tensor")?, found.number("buffer")?);
    let mut report = Report { tensor_bytes: Some(tensor), buffer_bytes: Some(buffer), ..mismatch(found, language) };
    // The pattern stops early, since the last word is often cut off.
    report.message.iter_mut().filter(|text| text.ends_with(" b")).for_each(|text| text.push_str("ytes"));
    message(report)
}

fn shape(found: &Found, name: &str) -> Option<Vec<u64>> {
    let sizes = found.text(name)?.split([',', ' ']).filter(|size| !size.is_empty());
    sizes.map(|size| size.parse().ok()).collect::<Option<Vec<_>>>().filter(|shape| shape.len() <= 32)
}

fn shapes(found: &Found, language: Language) -> Option<Line> {
    let (tensor, buffer) = (shape(found, "tensor")?, shape(found, "buffer")?);
    message(Report { tensor_shape: Some(tensor), buffer_shape: Some(buffer), ..mismatch(found, language) })
}

fn types(found: &Found, language: Language) -> Option<Line> {
    let (tensor_type, buffer_type) = (found.text("tensor").map(clipped), found.text("buffer").map(clipped));
    message(Report { tensor_type, buffer_type, ..mismatch(found, language) })
}

fn batch(found: &Found) -> Option<Line> {
    let shapes = Some([shape(found, "one")?, shape(found, "other")?]);
    message(Report { kind: Kind::BatchMismatch, shapes, is_input: None, usual_phase: None, ..mismatch(found, Python) })
}
