//! Writes a case as a Java program, on TFLite's public API.

use std::collections::BTreeSet;

use case::{Backing, Handle, Step, Tensor, any_of};

use crate::script::{Script, indented, list};

struct Writer<'a> {
    script: &'a Script<'a>,
    fields: BTreeSet<String>,
}

pub(super) fn program(script: &Script, class: &str) -> String {
    let mut writer = Writer { script, fields: BTreeSet::new() };
    let wrap = |number: usize, lines: Vec<String>| match &lines[..] {
        [only] if !only.contains('\n') => format!("step({number}, () -> {only});"),
        _ => format!("step({number}, () -> {{\n{}}});", indented(2, lines.iter().map(|line| format!("{line};")))),
    };
    let mut body: Vec<String> = script.steps().map(|(number, step, _)| wrap(number, writer.step(step))).collect();
    if script.run.steps.len() == script.end() {
        let open = script.open_before(script.end());
        body.push(wrap(script.end(), open.into_iter().map(|on| format!("interpreter{on}.close()")).collect()));
    }
    format!(
        "import java.io.RandomAccessFile;\nimport java.nio.*;\nimport java.util.Map;\nimport org.tensorflow.lite.Interpreter;\n\n\
         public class {class} extends Support {{\n{}\n  public static void main(String[] arguments) throws Exception {{\n{}  }}\n}}\n",
        indented(2, &writer.fields),
        indented(4, body)
    )
}

impl Writer<'_> {
    fn declare(&mut self, kind: &str, name: String) -> String {
        self.fields.insert(format!("static {kind} {name};"));
        name
    }

    /// Every use of a buffer starts at the position that the case gave.
    fn buffer(&self, buffer: Handle) -> String {
        let position = self.script.buffers.get(&buffer).map(|made| format!(".position({})", made.position));
        format!("buffer{buffer}{}", position.unwrap_or_default())
    }

    /// Statements, without their semicolons.
    fn step(&mut self, step: &Step) -> Vec<String> {
        let run = |on, inputs: String, outputs: String| {
            format!("interpreter{on}.runForMultipleInputsOutputs(inputs(interpreter{on}{inputs}), Map.of({outputs}))")
        };
        vec![match *step {
            Step::MapModel { model, offset, length } => {
                let file = self.declare("RandomAccessFile", format!("file{model}"));
                let (model, bytes) =
                    (self.declare("ByteBuffer", format!("model{model}")), self.script.mapped_bytes(length));
                format!("{model} = map({file} = copyOfModel({offset}), {offset}, {bytes})")
            }
            Step::TruncateModel { model, keep } => {
                let offset = self.script.case.steps.iter().find_map(|step| match *step {
                    Step::MapModel { model: mapped, offset, .. } if mapped == model => Some(u64::from(offset)),
                    _ => None,
                });
                format!("file{model}.setLength({}L)", offset.unwrap_or(0) + u64::from(keep))
            }
            Step::UnmapModel { model, .. } => format!("release(model{model})"),
            Step::CreateInterpreter { interpreter, model, threads, .. } => {
                let made = self.declare("Interpreter", format!("interpreter{interpreter}"));
                format!("{made} = new Interpreter(model{model}, new Interpreter.Options().setNumThreads({threads}))")
            }
            Step::Resize { on, input, ref shape } => {
                format!("interpreter{on}.resizeInput({input}, new int[] {{{}}})", list(shape))
            }
            Step::Allocate { on } => format!("interpreter{on}.allocateTensors()"),
            Step::Invoke { on, .. } => run(on, String::new(), String::new()),
            Step::Delete { on } => format!("interpreter{on}.close()"),
            Step::MakeBuffer { buffer, backing, big_endian, .. } => {
                return self.make_buffer(buffer, backing, big_endian);
            }
            Step::MakeArray { buffer, element, ref shape } => {
                let sizes: String = shape.iter().map(|size| format!("[{size}]")).collect();
                format!("{} = new {element}{sizes}", self.declare("Object", format!("buffer{buffer}")))
            }
            Step::ReleaseBuffer { buffer } => format!("release(buffer{buffer})"),
            Step::CopyIn { buffer, on, input, .. } => {
                run(on, format!(", {input}, {}", self.buffer(buffer)), String::new())
            }
            Step::CopyOut { on, output, buffer, .. } => {
                run(on, String::new(), format!("{output}, {}", self.buffer(buffer)))
            }
            Step::TakeView { view, on, tensor, .. } => {
                let (view, getter) = (
                    self.declare("ByteBuffer", format!("view{view}")),
                    match tensor {
                        Tensor::Input(index) => format!("getInputTensor({index})"),
                        Tensor::Output(index) => format!("getOutputTensor({index})"),
                    },
                );
                format!("{view} = interpreter{on}.{getter}.asReadOnlyBuffer()")
            }
            Step::ReadView { view, buffer, .. } => format!("copy({}, view{view})", self.buffer(buffer)),
            Step::Race { ref left, ref right, rounds } => {
                let mut side = |calls: &[Step]| {
                    let line = |call: &Step| {
                        let guard = if matches!(call, Step::Delete { .. }) { "if (last) " } else { "" };
                        format!("{guard}{};", self.step(call).concat())
                    };
                    format!("last -> {{\n{}}}", indented(2, calls.iter().map(line)))
                };
                format!("race({rounds}, {}, {})", side(left), side(right))
            }
            any_of! {
                OpenRunner | Compare | Cancel | WriteView | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment
            } => unreachable!("{} is unsupported in Java, and so did not run", step.kind()),
        }]
    }

    fn make_buffer(&mut self, buffer: Handle, backing: Backing, big_endian: bool) -> Vec<String> {
        let (made, name) = (&self.script.buffers[&buffer], self.declare("ByteBuffer", format!("buffer{buffer}")));
        let function = if backing == Backing::Heap { "ByteBuffer.allocate" } else { "direct" };
        let order = if big_endian { "BIG_ENDIAN" } else { "nativeOrder()" };
        let mut lines = vec![format!("{name} = {function}({}).order(ByteOrder.{order})", made.capacity)];
        let limit = made.position + made.size;
        lines.extend((limit < made.capacity).then(|| format!("{name}.limit({limit})")));
        lines.extend(
            made.fill.iter().map(|(file, repeat)| format!("fill({}, \"{file}\", {repeat})", self.buffer(buffer))),
        );
        lines
    }
}
