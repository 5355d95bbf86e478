//! Writes a case as a program in safe Rust, on tflitec.

use anyhow::{Result, bail};
use case::{Handle, Reply, Step, Tensor, any_of};
use runner::Record;

use crate::script::{Script, escaped, indented};

pub(super) fn program(script: &Script) -> Result<String> {
    let mut body = Vec::new();
    for (number, step, record) in script.steps() {
        body.push(format!("step({number});\n{}", statement(script, number, step, record)?));
    }
    body.extend((script.run.steps.len() == script.end()).then(|| format!("step({});", script.end())));
    Ok(format!(
        "#![forbid(unsafe_code)]\n#![allow(unused)]\n\n\
         use repro::*;\nuse tflitec::interpreter::{{Interpreter, Options}};\n\
         use tflitec::model::Model;\nuse tflitec::tensor::Shape;\n\nfn main() {{\n{}}}\n",
        indented(4, body)
    ))
}

fn tensor(script: &Script, on: Handle, tensor: Tensor) -> String {
    let (side, index) = match tensor {
        Tensor::Input(index) => ("input", index),
        Tensor::Output(index) => ("output", index),
    };
    match script.parent(on) {
        Some(_) => format!("runner{on}.get_{side}_tensor(runner{on}.get_{side}_name({index}))"),
        None => format!("interpreter{on}.{side}({index})"),
    }
}

fn statement(script: &Script, number: usize, step: &Step, record: &Record) -> Result<String> {
    let check = |call: String| format!("check({number}, {call});");
    let keep = |name: String, call: String| match record.reply {
        Some(Reply::Refused) => check(call),
        _ => format!("let mut {name} = {call}.unwrap();"),
    };
    let length = record.facts.buffer.map_or(0, |buffer| buffer.claimed);
    Ok(match *step {
        Step::MapModel { model, offset, length } => format!(
            "let file{model} = model_file({offset}, {});\n{}",
            script.mapped_bytes(length),
            keep(format!("model{model}"), format!("Model::from_bytes(&file{model}[{offset}..])"))
        ),
        Step::UnmapModel { model, .. } => format!("drop(model{model});\ndrop(file{model});"),
        Step::CreateInterpreter { interpreter, model, threads, .. } => keep(
            format!("interpreter{interpreter}"),
            format!("Interpreter::new(&model{model}, Some(Options {{ thread_count: {threads} }}))"),
        ),
        Step::OpenRunner { runner, interpreter: on, signature } => keep(
            format!("runner{runner}"),
            format!(
                "interpreter{on}.get_signature_key({signature}).and_then(|key| interpreter{on}.get_signature_runner(key))"
            ),
        ),
        Step::Resize { on, input, ref shape } => {
            let sizes: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
            let which = script.parent(on).map_or(input.to_string(), |_| format!("runner{on}.get_input_name({input})"));
            check(format!("{}.resize_input({which}, Shape::new(vec!{sizes:?}))", script.session(on)))
        }
        Step::Allocate { on } => check(format!("{}.allocate_tensors()", script.session(on))),
        Step::Invoke { on, .. } => {
            let write = |(input, size, bytes): (u8, u64, Vec<u8>)| {
                let tensor = tensor(script, on, Tensor::Input(input));
                format!("{tensor}.unwrap().set_data(&repeated(b\"{}\", {size})).unwrap();\n", escaped(&bytes))
            };
            let writes: String = script.writes(step, record).into_iter().map(write).collect();
            writes + &check(format!("{}.invoke()", script.session(on)))
        }
        Step::Delete { on } => {
            let ending = script.open_before(number).into_iter().filter(|&it| it == on || script.parent(it) == Some(on));
            indented(0, ending.map(|it| format!("drop({});", script.session(it))))
        }
        Step::MakeBuffer { buffer, .. } => {
            let made = &script.buffers[&buffer];
            let fill = |(file, repeat): &(String, bool)| {
                format!("\nfill(&mut buffer{buffer}[..{}], \"{file}\", {repeat});", made.size)
            };
            let fill = made.fill.as_ref().map(fill).unwrap_or_default();
            format!("let mut buffer{buffer} = vec![0u8; {}];{fill}", made.capacity - made.position)
        }
        Step::ReleaseBuffer { buffer } => format!("drop(buffer{buffer});"),
        Step::CopyIn { buffer, on, input, .. } => check(match script.parent(on) {
            Some(_) => format!(
                "{}.and_then(|it| it.set_data(&buffer{buffer}[..{length}]))",
                tensor(script, on, Tensor::Input(input))
            ),
            None => format!("interpreter{on}.copy(&buffer{buffer}[..{length}], {input})"),
        }),
        Step::CopyOut { on, output, buffer, .. } => {
            check(format!("copy_out({}, &mut buffer{buffer}[..{length}])", tensor(script, on, Tensor::Output(output))))
        }
        Step::TakeView { view, on, tensor: which, .. } => keep(format!("view{view}"), tensor(script, on, which)),
        Step::ReadView { view, as_references: true, .. } => {
            format!("std::hint::black_box(*view{view}.data::<&u8>()[0]);")
        }
        Step::ReadView { view, buffer, .. } => format!(
            "buffer{buffer}[..{length}].copy_from_slice(&view{view}.data::<u8>()[..{length}]);\nstd::hint::black_box(&buffer{buffer});"
        ),
        Step::WriteView { buffer, view } => check(format!("view{view}.set_data(&buffer{buffer}[..{length}])")),
        Step::Race { ref left, ref right, rounds } => {
            let side = |calls: &Vec<Step>| {
                let name = |call| if let &Step::Allocate { .. } = call { "allocate_tensors" } else { "invoke" };
                let body: String = calls.iter().map(|call| format!("_ = own.{}(); ", name(call))).collect();
                let on = calls.iter().find_map(Step::session).unwrap_or_default();
                format!("let own = &mut interpreter{on};\nscope.spawn(move || for _ in 0..{rounds} {{ {body}}});")
            };
            format!("std::thread::scope(|scope| {{\n{}}});", indented(4, [side(left), side(right)]))
        }
        any_of! {
            TruncateModel | Compare | Cancel | MakeArray | WrapBuffer | DestroyTensorBuffer | DestroyEnvironment
        } => bail!("safe Rust cannot make the step {}; set the case's binding to c", step.kind()),
    })
}
