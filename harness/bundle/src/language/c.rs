//! Writes a case as a C program.

use std::collections::{BTreeSet, HashMap};

use case::{Backing, Claim, Handle, Reply, Step, Tensor, any_of};
use runner::Record;

use super::tolerance;
use crate::android;
use crate::script::{Script, escaped, indented, list};

struct Writer<'a> {
    script: &'a Script<'a>,
    /// At file scope, so that both sides of a race see them.
    variables: BTreeSet<String>,
    functions: String,
    /// The variables of the tensors that are used after their interpreter is deleted.
    kept_tensors: HashMap<(Handle, Tensor), String>,
}

pub(super) fn program(script: &Script) -> String {
    let mut writer =
        Writer { script, variables: BTreeSet::new(), functions: String::new(), kept_tensors: HashMap::new() };
    let mut body = Vec::from_iter(script.is_on_android.then(|| android::start(script.case)));
    for (number, step, record) in script.steps() {
        body.push(format!("step({number});\n{}", writer.step(number, step, record)));
    }
    let open = script.open_before(script.end());
    if script.run.steps.len() == script.end() {
        body.push(format!("step({});", script.end()));
        body.extend(open.into_iter().map(|on| writer.call(&Step::Delete { on }) + ";"));
    }
    let (variables, body) = (indented(0, &writer.variables), indented(2, body));
    let header = if script.case.has_comparison() { "compare.h" } else { "support.h" };
    let loader = if script.is_on_android { android::DECLARATION } else { "" };
    format!("#include \"{header}\"\n{loader}\n{variables}\n{}int main(void) {{\n{body}}}\n", writer.functions)
}

/// The statements that make and fill a buffer, whose variable is declared.
pub(super) fn make_buffer(script: &Script, buffer: Handle, misalign: u8, backing: Backing) -> String {
    let (made, name) = (&script.buffers[&buffer], format!("buffer{buffer}"));
    let (function, skip) = match backing {
        Backing::Heap => ("on_heap", u64::from(misalign)),
        Backing::Mapping => ("in_mapping", misalign.into()),
        Backing::Guarded => ("before_guard_page", 0),
    };
    let fill = made.fill.iter().map(|(file, repeat)| format!("\nfill({name}, \"{file}\", {repeat});"));
    let (skip, length) = (skip + made.position, made.capacity + u64::from(misalign));
    format!("{name} = {function}({}, {skip}, {length});{}", made.size, fill.collect::<String>())
}

impl Writer<'_> {
    fn declare(&mut self, kind: &str, name: String) -> String {
        self.variables.insert(format!("static {kind}{name};"));
        name
    }

    fn name(&self, on: Handle, tensor: Tensor) -> String {
        match tensor {
            Tensor::Input(index) => format!("TfLiteSignatureRunnerGetInputName(runner{on}, {index})"),
            Tensor::Output(index) => format!("TfLiteSignatureRunnerGetOutputName(runner{on}, {index})"),
        }
    }

    /// The statement that keeps a view's tensor, if a step needs that once the interpreter is gone.
    fn keep_tensor(&mut self, view: Handle, on: Handle, tensor: Tensor) -> String {
        let mut after_delete = self.script.case.steps.iter().skip_while(|step| **step != Step::Delete { on });
        if !after_delete.any(|step| step.session().zip(step.tensor()) == Some((on, tensor))) {
            return String::new();
        }
        let (fetch, name) = (self.tensor(on, tensor), self.declare("TfLiteTensor *", format!("tensor{view}")));
        self.kept_tensors.insert((on, tensor), name.clone());
        format!("{name} = (TfLiteTensor *){fetch};\n")
    }

    fn tensor(&self, on: Handle, tensor: Tensor) -> String {
        if let Some(name) = self.kept_tensors.get(&(on, tensor)) {
            return name.clone();
        }

        let (side, index) = match tensor {
            Tensor::Input(index) => ("Input", index),
            Tensor::Output(index) => ("Output", index),
        };
        match self.script.parent(on) {
            Some(_) => format!("TfLiteSignatureRunnerGet{side}Tensor(runner{on}, {})", self.name(on, tensor)),
            None => format!("TfLiteInterpreterGet{side}Tensor(interpreter{on}, {index})"),
        }
    }

    /// A call that may stand in a race, as an expression.
    fn call(&self, step: &Step) -> String {
        let is_runner = step.session().is_some_and(|on| self.script.parent(on).is_some());
        let class = if is_runner { "TfLiteSignatureRunner" } else { "TfLiteInterpreter" };
        let plain = |function: &str, on| format!("{class}{function}({})", self.script.session(on));
        let copy = |function: &str, tensor: String, buffer: Handle, claim| {
            let made = &self.script.buffers[&buffer];
            let length = match claim {
                Claim::Size => made.size.to_string(),
                Claim::Capacity => made.capacity.to_string(),
                Claim::Tensor => format!("TfLiteTensorByteSize({tensor})"),
            };
            format!("TfLiteTensorCopy{function}Buffer({tensor}, buffer{buffer}.data, {length})")
        };
        let memcpy = |to: String, from: String| format!("memcpy({to}.data, {from}.data, smaller({to}, {from}))");
        match *step {
            Step::Resize { on, input, ref shape } => {
                let which = if is_runner { self.name(on, Tensor::Input(input)) } else { input.to_string() };
                let (session, sizes) =
                    (self.script.session(on), if shape.is_empty() { "0".into() } else { list(shape) });
                format!("{class}ResizeInputTensor({session}, {which}, (int[]){{{sizes}}}, {})", shape.len())
            }
            Step::Allocate { on } => plain("AllocateTensors", on),
            Step::Invoke { on, .. } => plain("Invoke", on),
            Step::Cancel { on } => plain("Cancel", on),
            Step::Delete { on } => plain("Delete", on),
            Step::CopyIn { buffer, on, input, claim } => {
                copy("From", self.tensor(on, Tensor::Input(input)), buffer, claim)
            }
            Step::CopyOut { on, output, buffer, claim } => {
                copy("To", self.tensor(on, Tensor::Output(output)), buffer, claim)
            }
            Step::ReadView { view, buffer, .. } => memcpy(format!("buffer{buffer}"), format!("view{view}")),
            Step::WriteView { buffer, view } => memcpy(format!("view{view}"), format!("buffer{buffer}")),
            any_of! {
                MapModel | TruncateModel | UnmapModel | CreateInterpreter | OpenRunner | Compare | MakeBuffer
                | MakeArray | ReleaseBuffer | TakeView | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment | Race
            } => unreachable!("{} cannot stand in a race", step.kind()),
        }
    }

    fn step(&mut self, number: usize, step: &Step, record: &Record) -> String {
        let is_refused = record.reply == Some(Reply::Refused);
        let named = step.session().zip(step.tensor());
        if let Some((on, tensor)) = named.filter(|_| is_refused && record.facts.out_of_range) {
            let lookup = if self.script.parent(on).is_some() { self.name(on, tensor) } else { self.tensor(on, tensor) };
            return format!("check(!{lookup});");
        }
        match *step {
            Step::MapModel { model, offset, length } => {
                let file = self.declare("Memory ", format!("file{model}"));
                let model = self.declare("TfLiteModel *", format!("model{model}"));
                let bytes = self.script.mapped_bytes(length);
                format!(
                    "{file} = map_model({offset}, {bytes});\ncheck(!({model} = TfLiteModelCreate({file}.data, {file}.size)));"
                )
            }
            Step::TruncateModel { model, keep } => {
                format!("check(ftruncate(file{model}.file, file{model}.data - file{model}.block + {keep}));")
            }
            Step::UnmapModel { model, bytes_only: true } => format!("release(file{model});"),
            Step::UnmapModel { model, .. } => format!("TfLiteModelDelete(model{model});\nrelease(file{model});"),
            Step::CreateInterpreter { interpreter, model, threads, xnnpack, cancellable } => {
                let options = self.declare("TfLiteInterpreterOptions *", "options".into());
                let mut text = format!("{options} = TfLiteInterpreterOptionsCreate();\n");
                text += &format!("TfLiteInterpreterOptionsSetNumThreads(options, {threads});\n");
                if cancellable {
                    text += "TfLiteInterpreterOptionsEnableCancellation(options, true);\n";
                }
                if self.script.case.binding.uses_xnnpack(xnnpack) && self.script.run.runtime.has_xnnpack {
                    self.declare("TfLiteXNNPackDelegateOptions ", "xnnpack".into());
                    text += &format!(
                        "xnnpack = TfLiteXNNPackDelegateOptionsDefault();\nxnnpack.num_threads = {threads};\n"
                    );
                    text += "TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(&xnnpack));\n";
                }
                let made = self.declare("TfLiteInterpreter *", format!("interpreter{interpreter}"));
                text + &format!("check(!({made} = TfLiteInterpreterCreate(model{model}, options)));")
            }
            Step::OpenRunner { runner, interpreter, signature } => {
                let key = self.declare("const char *", "key".into());
                let made = self.declare("TfLiteSignatureRunner *", format!("runner{runner}"));
                format!(
                    "{key} = TfLiteInterpreterGetSignatureKey(interpreter{interpreter}, {signature});\n\
                     check(!key || !({made} = TfLiteInterpreterGetSignatureRunner(interpreter{interpreter}, key)));"
                )
            }
            Step::MakeBuffer { buffer, misalign, backing, .. } => {
                self.declare("Memory ", format!("buffer{buffer}"));
                make_buffer(self.script, buffer, misalign, backing)
            }
            Step::ReleaseBuffer { buffer } => format!("release(buffer{buffer});"),
            Step::TakeView { view, on, tensor, overrun } => {
                let longer = if overrun > 0 { format!("\nview{view}.size += {overrun};") } else { String::new() };
                format!(
                    "{}{} = view_of({});{longer}",
                    self.keep_tensor(view, on, tensor),
                    self.declare("Memory ", format!("view{view}")),
                    self.tensor(on, tensor)
                )
            }
            Step::Race { ref left, ref right, rounds } => {
                for (side, calls) in [("left", left), ("right", right)] {
                    let line = |call: &Step| {
                        let guard = if matches!(call, Step::Delete { .. }) { "if (last) " } else { "" };
                        format!("{guard}{};", self.call(call))
                    };
                    let body = indented(2, calls.iter().map(line));
                    self.functions += &format!("static void {side}{number}(bool last) {{\n{body}}}\n\n");
                }
                format!("race(left{number}, right{number}, {rounds});")
            }
            Step::Invoke { on, with: Some(_) } => {
                let write = |(input, _, bytes): (u8, u64, Vec<u8>)| {
                    format!(
                        "repeat({}, \"{}\", {});\n",
                        self.tensor(on, Tensor::Input(input)),
                        escaped(&bytes),
                        bytes.len()
                    )
                };
                let writes: String = self.script.writes(step, record).into_iter().map(write).collect();
                format!("// {step}\n{writes}check({});", self.call(step))
            }
            Step::Compare { on, reference } => {
                let function =
                    if self.script.parent(on).is_some() { "compare_runners" } else { "compare_interpreters" };
                let (on, reference) = (self.script.session(on), self.script.session(reference));
                format!("{function}({on}, {reference}, (Tolerance){{{}}});", tolerance(record, "."))
            }
            Step::Delete { .. } | Step::ReadView { .. } | Step::WriteView { .. } => self.call(step) + ";",
            any_of! {
                Resize | Allocate | Invoke | Cancel | MakeArray | CopyIn | CopyOut | WrapBuffer | DestroyTensorBuffer
                | DestroyEnvironment
            } => {
                let size = named.filter(|_| is_refused && step.buffer().is_some());
                let size = size.map(|(on, tensor)| format!("\nshow_size({});", self.tensor(on, tensor)));
                format!("check({});{}", self.call(step), size.unwrap_or_default())
            }
        }
    }
}
