//! The one-line errors of each binding, of tf.data and of the model loader.
//!
//! A pattern leaves out its first letter, which pasting often loses.

use std::sync::LazyLock;

use regex::Regex;

use crate::HypothesisId::{self, *};
use crate::Language::{self, C, Dart, Java, Javascript, Python, Swift};
use crate::patterns::{Found, Pattern, Table, regex};
use crate::report::{Detail, clipped};
use crate::{Frame, Kind, Report};

pub(crate) enum Line {
    Message(Box<Report>),
    /// A Java or Dart frame, which belongs to the message before it.
    Frame(Frame),
    /// A new Java crash starts, so the same message again is no echo.
    Fatal,
}

impl Line {
    pub(crate) fn is_cut_off(&self) -> bool {
        matches!(self, Line::Message(report) if report.detail == Detail::CutOff)
    }
}

const PATTERNS: &[Pattern<Line>] = &[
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
        r"C?annot convert between a TensorFlowLite tensor with type .*|D?ataType error: cannot resolve DataType of.*|D?ataType \([0-9]+\) of input data does not match.*",
        |found| detailed(found, Java, Detail::Names(ElementType)),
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
            let (tensor_bytes, tensor_shape) = (found.number("bytes"), shape(found, "shape"));
            message(Report { detail: Detail::CutOff, tensor_bytes, tensor_shape, ..mismatch(found, Java) })
        },
    ),
    (r"T?he size of byte buffer and the shape do not match.*", |found| detailed(found, Java, Detail::None)),
    (r"j?ava\.nio\.Buffer(?:Over|Under)flowException", |found| detailed(found, Java, Detail::BufferOverflow)),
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
    (r"C?annot set tensor: Tensor is unallocated", |found| detailed(found, Python, Detail::Names(NotAllocated))),
    (r"C?annot set tensor:.*", |found| detailed(found, Python, Detail::CutOff)),
    (r"P?rovided data count (?<buffer>[0-9]+) must match the required count (?<tensor>[0-9]+)", |found| {
        bytes(found, Swift)
    }),
    (
        r"O?(?<way>utput) object shape mismatch, interpreter returned output of shape: \[(?<tensor>[0-9, ]*)\] while shape of output provided as argument in run is: \[(?<buffer>[0-9, ]*)\]",
        |found| shapes(found, Dart),
    ),
    (r"O?(?<way>utput) object shape mismatch.*", |found| detailed(found, Dart, Detail::CutOff)),
    (r"P?rovided data count [0-9].*", |found| detailed(found, Swift, Detail::CutOff)),
    (r"B?ad state: failed precondition", |found| detailed(found, Dart, Detail::Precondition)),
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
        message(Report { kind: Kind::BatchMismatch, detail: Detail::CutOff, is_input: None, ..mismatch(found, Python) })
    }),
    (
        r"not (?:encode )?a valid (?:TensorFlow ?Lite )?(?:model|[Ff]latbuffer).*|odel provided (?:has model identifier|must have at least).*",
        |found| model_error(found, ModelInvalid),
    ),
    (r"can not be opened as a file descriptor; it is probably compressed", |found| model_error(found, ModelCompressed)),
    (
        r"D?idn(?:'|’)t find (?:op for builtin opcode|custom op for name).*|E?ncountered unresolved custom op.*|(?:S?elect|R?egular) TensorFlow op(?:\(s\), included in the given model|s are not supported).*|N?ode number [0-9]+ \(Flex[A-Za-z0-9]+\) failed to prepare|O?p builtin_code out of range.*",
        |found| model_error(found, MissingOp),
    ),
    (
        r"(?:(?:[a-z0-9_/]+\.cc:[0-9]+ .*?|[a-z_]+ != [a-z_]+ )(?:\((?:(?<one>[0-9]+) != (?<other>[0-9]+)|[A-Z0-9]+ != [A-Z0-9]+)\)|was not true\.)|N?ode (?:number )?[0-9]+ (?:\([^)]*\) )?failed to prepare).*",
        |found| {
            let counts = found.number("one").zip(found.number("other"));
            message(Report { detail: Detail::Prepare, counts, ..mismatch(found, C) })
        },
    ),
    (r"I?nvalid argument\(s\): Unable to create (?:interpreter|model)", |found| not_loaded(found, Dart)),
    (r"F?ailed to load the given model", |found| not_loaded(found, Swift)),
    (r"^at (?:[a-z.]+/)?(?<function>[0-9A-Za-z_.$<>-]+) ?\((?:[^:)]*:(?<line>[0-9]{1,9}))?", frame),
    (r"^#[0-9]+ +(?<function>[^(]+) \((?:package|dart):(?:[^:)]*:(?<line>[0-9]{1,9}))?", frame),
    (r"ATAL EXCEPTION", |_| Some(Line::Fatal)),
];

static TABLE: LazyLock<Table<Line>> = LazyLock::new(|| Table::new(&[PATTERNS]));

pub(crate) fn read(line: &str) -> Option<Line> {
    let mut found = TABLE.read(line)?;
    // The library's own messages reach the user inside a binding's exception.
    if let Line::Message(report) = &mut found
        && report.language == C
    {
        let signs = [("java.", Java), ("ByteBuffer", Java), ("RuntimeError", Python), ("ValueError", Python)];
        report.language = signs.iter().find(|(sign, _)| line.contains(sign)).map_or(C, |(_, language)| *language);
    }
    if let Line::Message(report) = &mut found
        && report.language == Java
    {
        // The last one, since an exception may be printed inside another.
        static CLASS: LazyLock<Regex> = LazyLock::new(|| regex(r"\.([A-Z][A-Za-z]+Exception)"));
        report.exception = CLASS.captures_iter(line).last().map(|class| clipped(&class[1]));
    }
    Some(found)
}

fn mismatch(found: &Found, language: Language) -> Report {
    Report {
        kind: Kind::SizeMismatch,
        language,
        message: Some(clipped(found.all())),
        tensor_name: found.text("name").map(clipped),
        is_input: match found.text("way") {
            Some("between") => None,
            Some(way) => Some(matches!(way, "to" | "input")),
            None => matches!(language, Python | Swift | Javascript).then_some(true),
        },
        ..Report::default()
    }
}

fn message(report: Report) -> Option<Line> {
    Some(Line::Message(report.into()))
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
    message(Report { kind: Kind::BatchMismatch, shapes, is_input: None, ..mismatch(found, Python) })
}

fn frame(found: &Found) -> Option<Line> {
    let line = found.number("line").map(|line| line as u32);
    Some(Line::Frame(Frame { line, ..Frame::new(found.text("function"), None, None) }))
}

fn not_loaded(found: &Found, language: Language) -> Option<Line> {
    message(Report { kind: Kind::ModelError, detail: Detail::NotLoaded, is_input: None, ..mismatch(found, language) })
}

fn model_error(found: &Found, cause: HypothesisId) -> Option<Line> {
    message(Report { kind: Kind::ModelError, detail: Detail::Names(cause), ..mismatch(found, C) })
}
