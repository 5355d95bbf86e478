//! Writes a case as a C program on LiteRT 2's CompiledModel.

use std::collections::BTreeSet;

use case::{Handle, Step, Tensor, any_of};
use runner::Record;

use super::c::make_buffer;
use crate::script::{Script, escaped, indented, list};

pub(super) fn program(script: &Script) -> String {
    let mut body = vec!["check(LiteRtCreateEnvironment(0, NULL, &environment));".to_owned()];
    body.extend(
        script.steps().map(|(number, step, record)| format!("step({number});\n{}", statements(script, step, record))),
    );
    if script.run.steps.len() == script.end() {
        body.push(format!("step({});", script.end()));
        body.extend(script.open_before(script.end()).into_iter().map(|on| format!("destroy(&compiled{on});")));
    }
    let variables: BTreeSet<String> = script.case.steps.iter().filter_map(declaration).collect();
    format!("#include \"litert.h\"\n\n{}\nint main(void) {{\n{}}}\n", indented(0, variables), indented(2, body))
}

/// The variable for what a step makes.
fn declaration(step: &Step) -> Option<String> {
    Some(match step {
        Step::MapModel { model, .. } => format!("static Memory file{model};\nstatic void *model{model};"),
        Step::CreateInterpreter { interpreter, .. } => format!("static Compiled compiled{interpreter};"),
        Step::MakeBuffer { buffer, .. } => format!("static Memory buffer{buffer};"),
        Step::TakeView { view, .. } => format!("static Memory view{view};"),
        any_of! {
            TruncateModel | UnmapModel | OpenRunner | Resize | Allocate | Invoke | Compare | Cancel | Delete
            | MakeArray | ReleaseBuffer | CopyIn | CopyOut | ReadView | WriteView | WrapBuffer | DestroyTensorBuffer
            | DestroyEnvironment | Race
        } => return None,
    })
}

/// A tensor's place in the lists of its compiled model.
fn place(on: Handle, tensor: Tensor) -> String {
    match tensor {
        Tensor::Input(index) => index.to_string(),
        Tensor::Output(index) => format!("compiled{on}.inputs + {index}"),
    }
}

fn tensor_buffer(on: Handle, tensor: Tensor) -> String {
    format!("compiled{on}.buffers[{}]", place(on, tensor))
}

fn statements(script: &Script, step: &Step, record: &Record) -> String {
    let length = record.facts.buffer.map_or(0, |facts| facts.claimed);
    let memcpy = |to: String, from: String| format!("memcpy({to}.data, {from}.data, smaller({to}, {from}));");
    match *step {
        Step::MapModel { model, offset, length } => format!(
            "file{model} = map_model({offset}, {});\n\
             check(LiteRtCreateModelFromBuffer(environment, file{model}.data, file{model}.size, &model{model}));",
            script.mapped_bytes(length)
        ),
        Step::TruncateModel { model, keep } => {
            format!("check(ftruncate(file{model}.file, file{model}.data - file{model}.block + {keep}));")
        }
        Step::UnmapModel { model, bytes_only: true } => format!("release(file{model});"),
        Step::UnmapModel { model, .. } => format!("LiteRtDestroyModel(model{model});\nrelease(file{model});"),
        Step::CreateInterpreter { interpreter, model, threads, xnnpack, .. } => {
            let mode = if script.case.binding.uses_xnnpack(xnnpack) { "" } else { r#"kernel_mode = \"builtin\"\n"# };
            format!(
                "check(compile(&compiled{interpreter}, model{model}, \"num_threads = {}\\n{mode}\"));",
                threads.max(1)
            )
        }
        Step::Resize { on, input, ref shape } => {
            let (sizes, rank) = (if shape.is_empty() { "0".into() } else { list(shape) }, shape.len());
            format!(
                "check(LiteRtCompiledModelResizeInputTensorNonStrict(compiled{on}.compiled, 0, {input}, (int[]){{{sizes}}}, {rank}));"
            )
        }
        Step::Allocate { on } => format!("check(make_buffers(&compiled{on}));"),
        Step::Invoke { on, .. } => {
            let write = |(input, _, bytes): (u8, u64, Vec<u8>)| {
                let buffer = tensor_buffer(on, Tensor::Input(input));
                format!("write_repeating({buffer}, \"{}\", {});\n", escaped(&bytes), bytes.len())
            };
            script.writes(step, record).into_iter().map(write).collect::<String>()
                + &format!("check(run(&compiled{on}));")
        }
        Step::Delete { on } => format!("destroy(&compiled{on});"),
        Step::MakeBuffer { buffer, misalign, backing, .. } => make_buffer(script, buffer, misalign, backing),
        Step::ReleaseBuffer { buffer } => format!("release(buffer{buffer});"),
        Step::CopyIn { buffer, on, input, .. } => {
            let to = tensor_buffer(on, Tensor::Input(input));
            format!("memcpy(lock({to}).data, buffer{buffer}.data, {length});\nLiteRtUnlockTensorBuffer({to});")
        }
        Step::CopyOut { on, output, buffer, .. } => {
            let from = tensor_buffer(on, Tensor::Output(output));
            format!("memcpy(buffer{buffer}.data, lock({from}).data, {length});\nLiteRtUnlockTensorBuffer({from});")
        }
        Step::TakeView { view, on, tensor, overrun } => {
            let buffer = tensor_buffer(on, tensor);
            let longer = if overrun > 0 { format!("\nview{view}.size += {overrun};") } else { String::new() };
            format!("view{view} = lock({buffer});\nLiteRtUnlockTensorBuffer({buffer});{longer}")
        }
        Step::ReadView { view, buffer, .. } => memcpy(format!("buffer{buffer}"), format!("view{view}")),
        Step::WriteView { buffer, view } => memcpy(format!("view{view}"), format!("buffer{buffer}")),
        Step::WrapBuffer { buffer, on, tensor } => {
            format!("check(wrap(&compiled{on}, {}, buffer{buffer}));", place(on, tensor))
        }
        Step::DestroyTensorBuffer { on, tensor } => format!("destroy_buffer(&compiled{on}, {});", place(on, tensor)),
        Step::DestroyEnvironment => "LiteRtDestroyEnvironment(environment);".into(),
        Step::Compare { .. }
        | Step::OpenRunner { .. }
        | Step::Cancel { .. }
        | Step::MakeArray { .. }
        | Step::Race { .. } => {
            unreachable!("{} is unsupported in CompiledModel, and so did not run", step.kind())
        }
    }
}
