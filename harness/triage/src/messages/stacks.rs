//! The stacks of Java, Dart and Python, and the lines that begin or chain an exception.

use super::Line;
use crate::patterns::{Found, Pattern};
use crate::report::clipped;
use crate::{Frame, Language, Phase};

pub(super) const PATTERNS: &[Pattern<Line>] = &[
    (r"^at (?:[a-z.@0-9]+//?)?(?<function>[0-9A-Za-z_.$<>-]+) ?\((?:[^:)]*:(?<line>[0-9]{1,9}))?", |found| {
        let language = if found.line().contains(".js:") { Language::Javascript } else { Language::Java };
        Some(Line::Frame(frame(found), language))
    }),
    // Bugly and some dashboards leave out the "at".
    (
        r"^(?<function>[a-z][0-9A-Za-z_.$<>-]+)\((?:Native Method|[A-Za-z]+\.(?:java|kt):(?<line>[0-9]{1,9}))\)$",
        |found| Some(Line::Frame(frame(found), Language::Java)),
    ),
    (r"^#[0-9]+ +(?<function>[^(]+) \((?<file>(?:package|dart):[^:)]*)(?::(?<line>[0-9]{1,9}))?", |found| {
        Some(Line::Frame(frame(found), Language::Dart))
    }),
    (r#"^File "(?<file>[^"]+)", line (?<line>[0-9]{1,9}), in (?<function>[^ ]+)"#, python_frame),
    // A notebook's two forms.
    (r"^File (?<file>[^ ]+\.py):(?<line>[0-9]{1,9}), in (?<function>[^(]+)", python_frame),
    (r"^(?<file>[^ ]+\.py|<ipython-input[^ ]*>) in (?<function>[^( ]+)", python_frame),
    (r"Traceback \(most recent call last\)", |_| Some(Line::Traceback)),
    (r"^During handling of the above exception|^The above exception was the direct cause", |_| Some(Line::Chained)),
    (r"ATAL EXCEPTION", |_| Some(Line::Fatal)),
];

fn frame(found: &Found) -> Frame {
    let line = found.number("line").and_then(|line| line.try_into().ok());
    Frame { line, file: found.text("file").map(clipped), ..Frame::new(found.text("function"), None, None) }
}

fn python_frame(found: &Found) -> Option<Line> {
    Some(Line::PythonFrame(frame(found)))
}

/// The phase of the call that a traceback quotes below a frame.
pub(super) fn phase_of_python_call(source: &str) -> Option<Phase> {
    let calls: [(&[&str], Phase); 4] = [
        (&[".invoke(", ".Invoke(", ".run_by_"], Phase::Invoke),
        (&[".allocate_tensors(", ".AllocateTensors(", ".resize_tensor_input(", ".ResizeInputTensor("], Phase::Allocate),
        (&[".set_tensor(", ".get_tensor(", ".SetTensor(", ".GetTensor("], Phase::Copy),
        (&["Interpreter(", "CreateWrapper", "load_delegate(", "CompiledModel.from_"], Phase::Load),
    ];
    calls.into_iter().find(|(names, _)| names.iter().any(|name| source.contains(name))).map(|(_, phase)| phase)
}
