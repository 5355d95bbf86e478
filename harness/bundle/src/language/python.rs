//! Writes a case as a Python program, on the `Interpreter` of one of Google's wheels.

use case::{Case, Handle, Interface, Length, Step, Tensor};
use runner::Record;

use super::tolerance;
use crate::script::{Script, escaped, indented};

const START: &str = "import numpy\nfrom support import *\n\n";

/// Whether Python has a call for every step of a case on another binding.
pub(crate) fn can_write(case: &Case) -> bool {
    let lacks = |step: &Step| matches!(step, Step::OpenRunner { .. } | Step::Cancel { .. }) || step.damages_model();
    let is_on_c_api = case.binding.abilities().interface == Interface::C;
    is_on_c_api && !case.steps.iter().flat_map(|step| step.raced().chain([step])).any(lacks)
}

pub(crate) fn program(script: &Script) -> String {
    let wrap = |number: usize, lines: Vec<String>| format!("with step({number}):\n{}", indented(4, lines));
    let mut body: Vec<String> =
        script.steps().map(|(number, step, record)| wrap(number, statements(script, step, record))).collect();
    if script.run.steps.len() == script.end() {
        let open = script.open_before(script.end());
        body.extend(open.into_iter().map(|on| wrap(script.end(), vec![format!("del interpreter{on}")])));
    }
    format!("{START}{}", indented(0, body))
}

fn details(on: Handle, tensor: Tensor) -> String {
    match tensor {
        Tensor::Input(place) => format!("interpreter{on}.get_input_details()[{place}]"),
        Tensor::Output(place) => format!("interpreter{on}.get_output_details()[{place}]"),
    }
}

fn index(on: Handle, tensor: Tensor) -> String {
    format!("{}[\"index\"]", details(on, tensor))
}

/// The bytes that a step passes of a buffer. `None` for an array, which is passed whole.
fn bytes(script: &Script, buffer: Handle, record: &Record) -> Option<String> {
    let made = script.buffers.get(&buffer)?;
    let length = record.facts.buffer.map_or(made.size, |facts| facts.claimed);
    Some(format!("buffer{buffer}[{}:{}]", made.position, made.position + length))
}

fn statements(script: &Script, step: &Step, record: &Record) -> Vec<String> {
    let view_bytes = |buffer| bytes(script, buffer, record).unwrap_or_default();
    vec![match *step {
        Step::MapModel { model, offset: 0, length: Length::Whole } => {
            format!("model{model} = {{\"model_path\": copy_of_model()}}")
        }
        Step::MapModel { model, length, .. } => {
            format!("model{model} = {{\"model_content\": bytes_of_model({})}}", script.mapped_bytes(length))
        }
        Step::TruncateModel { model, keep } => format!("truncate(model{model}, {keep})"),
        Step::UnmapModel { model, .. } => format!("del model{model}"),
        Step::CreateInterpreter { interpreter, model, threads, xnnpack, .. } => {
            let mut arguments = format!("**model{model}");
            if threads > 1 {
                arguments += &format!(", num_threads={threads}");
            }
            if !script.case.binding.uses_xnnpack(xnnpack) {
                arguments += ", experimental_op_resolver_type=WITHOUT_XNNPACK";
            }
            format!("interpreter{interpreter} = Interpreter({arguments})")
        }
        Step::Resize { on, input, ref shape } => {
            format!("interpreter{on}.resize_tensor_input({}, {shape:?})", index(on, Tensor::Input(input)))
        }
        Step::Allocate { on } => format!("interpreter{on}.allocate_tensors()"),
        Step::Invoke { on, .. } => {
            let write = |(input, _, bytes): (u8, u64, Vec<u8>)| {
                format!("set_repeating(interpreter{on}, {input}, b\"{}\")", escaped(&bytes))
            };
            let writes = script.writes(step, record).into_iter().map(write);
            return writes.chain([format!("interpreter{on}.invoke()")]).collect();
        }
        Step::Compare { on, reference } => {
            format!("compare(interpreter{on}, interpreter{reference}, {})", tolerance(record, ""))
        }
        Step::Delete { on } => format!("del interpreter{on}"),
        Step::MakeBuffer { buffer, .. } => return make_buffer(script, buffer),
        Step::MakeArray { buffer, element, ref shape } => {
            format!("buffer{buffer} = numpy.zeros({shape:?}, numpy.{})", element.numpy_name().replace("bool", "bool_"))
        }
        Step::ReleaseBuffer { buffer } => format!("del buffer{buffer}"),
        Step::CopyIn { buffer, on, input, .. } => {
            let tensor = Tensor::Input(input);
            let value = match bytes(script, buffer, record) {
                Some(bytes) => format!("fitted({bytes}, {})", details(on, tensor)),
                None => format!("buffer{buffer}"),
            };
            format!("interpreter{on}.set_tensor({}, {value})", index(on, tensor))
        }
        Step::CopyOut { on, output, buffer, .. } => {
            let value = format!("interpreter{on}.get_tensor({})", index(on, Tensor::Output(output)));
            match bytes(script, buffer, record) {
                Some(bytes) => format!("copy_exactly({bytes}, {value})"),
                None => format!("buffer{buffer}[...] = {value}"),
            }
        }
        Step::TakeView { view, on, tensor, .. } => {
            format!("view{view} = interpreter{on}.tensor({})()", index(on, tensor))
        }
        Step::ReadView { view, buffer, .. } => format!("copy_what_fits({}, view{view})", view_bytes(buffer)),
        Step::WriteView { buffer, view } => format!("copy_what_fits(view{view}, {})", view_bytes(buffer)),
        Step::Race { ref left, ref right, rounds } => {
            let (left, right) = (side(script, "left", left), side(script, "right", right));
            return vec![left, right, format!("race({rounds}, left, right)")];
        }
        Step::OpenRunner { .. }
        | Step::Cancel { .. }
        | Step::WrapBuffer { .. }
        | Step::DestroyTensorBuffer { .. }
        | Step::DestroyEnvironment => {
            unreachable!("{} is unsupported in Python, and so did not run", step.kind())
        }
    }]
}

fn make_buffer(script: &Script, buffer: Handle) -> Vec<String> {
    let made = &script.buffers[&buffer];
    let mut lines = vec![format!("buffer{buffer} = numpy.zeros({}, numpy.uint8)", made.capacity)];
    if let Some((file, repeats)) = &made.fill {
        let (start, end, repeats) = (made.position, made.position + made.size, if *repeats { "True" } else { "False" });
        lines.push(format!("fill(buffer{buffer}[{start}:{end}], \"{file}\", repeat={repeats})"));
    }
    lines
}

/// One thread's calls in one round, as a function.
fn side(script: &Script, name: &str, calls: &[Step]) -> String {
    let call = |call: &Step| match call {
        Step::Delete { on } => format!("if last:\n    del globals()[\"interpreter{on}\"]"),
        _ => format!("with refusable():\n{}", indented(4, statements(script, call, &Record::default()))),
    };
    let body = if calls.is_empty() { vec!["pass".into()] } else { calls.iter().map(call).collect::<Vec<_>>() };
    format!("def {name}(last):\n{}", indented(4, body))
}
