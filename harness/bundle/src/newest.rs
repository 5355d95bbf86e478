//! Writes a fault of the runtime as Python, and tries it on the newest LiteRT, which has no C API to call.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;
use runner::{Kit, Result, process};
use scenario::Step;
use serde::Serialize;

use crate::script::{Script, escaped, indented};

const START: &str = r#"import sys

import numpy
from ai_edge_litert import __version__
from ai_edge_litert.interpreter import Interpreter, OpResolverType

print("ai-edge-litert", __version__, flush=True)
model = sys.argv[1] if sys.argv[1:] else "model.tflite"
plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def index(interpreter: Interpreter, place: int) -> int:
    return interpreter.get_input_details()[place]["index"]


def write(interpreter: Interpreter, place: int, repeated: bytes) -> None:
    tensor = interpreter.get_input_details()[place]
    values = numpy.resize(numpy.frombuffer(repeated, tensor["dtype"]), tensor["shape"])
    interpreter.set_tensor(tensor["index"], values)


"#;

/// Nothing for a case with a step that Python has no call for.
pub(crate) fn program(script: &Script) -> Option<String> {
    let mut lines = Vec::new();
    for (_, step, record) in
        script.steps().filter(|(_, step, _)| step.session().is_none_or(|on| script.parent(on).is_none()))
    {
        match *step {
            Step::MapModel { .. } if !step.damages_model() => {}
            Step::CreateInterpreter { interpreter, threads, .. } => lines.push(format!(
                "interpreter{interpreter} = Interpreter(model, num_threads={}, experimental_op_resolver_type=plain)",
                threads.max(1)
            )),
            Step::Resize { on, input, ref shape } => lines.push(format!(
                "interpreter{on}.resize_tensor_input(index(interpreter{on}, {input}), numpy.array({shape:?}, \"int32\"))"
            )),
            Step::Allocate { on } => lines.push(format!("interpreter{on}.allocate_tensors()")),
            Step::Invoke { on, .. } => {
                let writes = script.writes(step, record).into_iter();
                lines.extend(writes.map(|(input, _, bytes)| format!("write(interpreter{on}, {input}, b\"{}\")", escaped(&bytes))));
                lines.push(format!("interpreter{on}.invoke()"));
            }
            _ => return None,
        }
    }
    Some(format!("{START}{}", indented(0, lines)))
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Crash,
    Refused,
    NoCrash,
    NotRun,
}

#[derive(Serialize)]
pub struct Newest {
    outcome: Outcome,
    /// One sentence, of our own words and a version number.
    pub text: String,
}

pub(crate) fn try_program(source: &Path, model: &Path, kit: &Kit) -> Result<Newest> {
    let Some(packages) = kit.find("python") else {
        return Ok(Newest {
            outcome: Outcome::NotRun,
            text: "It was not tried on the newest LiteRT; `tflite-repro setup python` sets that up.".into(),
        });
    };
    let mut command = Command::new("python3");
    command.args(["-S", "-B"]).arg(source).arg(model).env("PYTHONPATH", packages);
    let (status, log) = process::run_to_end(command, Duration::from_secs(60))?;
    let is_version = |line: &&str| {
        line.strip_prefix("ai-edge-litert ")
            .is_some_and(|it| it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'.'))
    };
    let signal = status.and_then(|status| Signal::try_from(status.signal()?).ok());
    let (outcome, text) = match (log.lines().find(is_version), status, signal) {
        (None, ..) => (Outcome::NotRun, "The newest LiteRT did not start.".into()),
        (Some(name), None, _) => (Outcome::NotRun, format!("On {name} it had not ended after a minute.")),
        (Some(name), _, Some(signal)) => (Outcome::Crash, format!("On {name} it crashes too, with {signal}.")),
        (Some(name), Some(status), _) if !status.success() => {
            (Outcome::Refused, format!("On {name} it raises an exception, and does not crash."))
        }
        (Some(name), ..) => (
            Outcome::NoCrash,
            format!("On {name} it did not crash. That build has no sanitizer, so the fault may still be there."),
        ),
    };
    Ok(Newest { outcome, text })
}
