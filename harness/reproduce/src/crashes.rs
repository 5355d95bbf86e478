//! The trials for a native crash: calls that keep the contract, and then every way to break it.

use anyhow::Result;
use scenario::{Binding, Element, Graph, Model, Synthetic};
use triage::Report;

use super::trial::{CONTROL, Trial, UsersModel, create, plain_run, sized, trial};

/// For a report that gives no length.
const SOME_LENGTH: u64 = 16_384;

/// Hypothesis, the phase in which it crashes, what happens, and the steps. `expand` fills in the words in capitals.
#[rustfmt::skip]
const RECIPES: &[[&str; 4]] = &[
    ["buffer_released", "copy", "The input buffer is released before it is copied in.",
     "READY, FOR_INPUT, ReleaseBuffer(buffer: 0), COPY_IN"],
    ["buffer_released", "copy", "The output buffer is released before the result is copied into it.",
     "READY, FOR_OUTPUT, ReleaseBuffer(buffer: 0), COPY_OUT"],
    ["buffer_too_small", "copy", "The input buffer is shorter than the length that is passed with it.",
     "READY, SHORT(Heap), CopyIn(buffer: 0, on: 0, input: INPUT, claim: Tensor)"],
    ["buffer_too_small", "copy", "The output buffer is shorter than the length that is passed with it.",
     "READY, SHORT(Heap), CopyOut(on: 0, output: OUTPUT, buffer: 0, claim: Tensor)"],
    ["buffer_too_small", "copy", "The input buffer ends at a guard page, short of the length that is passed with it.",
     "READY, SHORT(Guarded), CopyIn(buffer: 0, on: 0, input: INPUT, claim: Tensor)"],
    ["buffer_too_small", "copy", "The output buffer ends at a guard page, short of the length that is passed with it.",
     "READY, SHORT(Guarded), CopyOut(on: 0, output: OUTPUT, buffer: 0, claim: Tensor)"],
    ["closed_during_use", "copy", "The interpreter is closed after an output's data is fetched, and before it is copied.",
     "READY, FOR_OUTPUT, VIEW_OUTPUT, Delete(on: 0), ReadView(view: 0, buffer: 0)"],
    ["closed_during_use", "copy", "The interpreter is closed after an input's data is fetched, and before it is written.",
     "READY, FOR_INPUT, VIEW_INPUT, Delete(on: 0), WriteView(buffer: 0, view: 0)"],
    ["closed_during_use", "copy", "An input is copied in after the interpreter is closed.",
     "READY, FOR_INPUT, Delete(on: 0), COPY_IN"],
    ["closed_during_use", "invoke", "The interpreter runs after it is closed.", "READY, Delete(on: 0), Invoke(on: 0)"],
    ["closed_during_use", "allocate", "Tensors are allocated after the interpreter is closed.", "CREATE, Delete(on: 0), Allocate(on: 0)"],
    ["closed_during_use", "close", "The interpreter is closed twice.", "CREATE, Delete(on: 0), Delete(on: 0)"],
    ["stale_tensor", "copy", "An output's data is read after a resize has moved it.",
     "READY, FOR_OUTPUT, VIEW_OUTPUT, GROW, Allocate(on: 0), ReadView(view: 0, buffer: 0)"],
    ["stale_tensor", "copy", "An input's data is written after a resize has moved it.",
     "READY, FOR_INPUT, VIEW_INPUT, GROW, Allocate(on: 0), WriteView(buffer: 0, view: 0)"],
    ["not_allocated", "copy", "An input is copied in before tensors are allocated.", "CREATE, FOR_INPUT, COPY_IN"],
    ["not_allocated", "copy", "An output is copied out before tensors are allocated.", "CREATE, FOR_OUTPUT, COPY_OUT"],
    ["shared_across_threads", "copy", "Two threads fill, run and read one interpreter.",
     "READY, FOR_INPUT, Race(left: [COPY_IN, Invoke(on: 0)], right: [COPY_IN, Invoke(on: 0)], rounds: 20)"],
    ["shared_across_threads", "invoke", "Two threads run one interpreter.",
     "READY, Race(left: [Invoke(on: 0)], right: [Invoke(on: 0)], rounds: ROUNDS)"],
    ["shared_across_threads", "allocate", "Two threads resize and allocate one interpreter.",
     "READY, Race(left: [GROW, Allocate(on: 0)], right: [SHRINK, Allocate(on: 0)], rounds: ROUNDS)"],
    ["model_released", "invoke", "The model is unmapped before a run.", "READY, UnmapModel(model: 0, bytes_only: true), Invoke(on: 0)"],
    ["model_released", "allocate", "The model is unmapped before tensors are allocated.", "CREATE, UnmapModel(model: 0, bytes_only: true), Allocate(on: 0)"],
    ["model_released", "load", "The model is unmapped before the interpreter is made.",
     "MapModel(model: 0), UnmapModel(model: 0, bytes_only: true), CreateInterpreter(interpreter: 0, model: 0)"],
    ["model_truncated", "invoke", "The model's file is truncated before a run.", "READY, TruncateModel(model: 0), Invoke(on: 0)"],
    ["model_truncated", "allocate", "The model's file is truncated before tensors are allocated.", "CREATE, TruncateModel(model: 0), Allocate(on: 0)"],
    ["model_truncated", "load", "The model's file is truncated before the interpreter is made.",
     "MapModel(model: 0), TruncateModel(model: 0), CreateInterpreter(interpreter: 0, model: 0)"],
    ["model_misaligned", "load", "The model is mapped at an odd offset.",
     "MapModel(model: 0, offset: 1), CreateInterpreter(interpreter: 0, model: 0), Allocate(on: 0), Invoke(on: 0)"],
    ["model_invalid", "load", "The model is mapped short.",
     "MapModel(model: 0, length: Minus(64)), CreateInterpreter(interpreter: 0, model: 0), Allocate(on: 0), Invoke(on: 0)"],
];

fn convolution(shape: [i32; 4]) -> Model {
    Model::Synthetic(Synthetic::new(Graph::Conv, Element::Float32, shape.into()))
}

/// The model for a recipe, and the shape of the input that it resizes.
fn subject(report: &Report, users: Option<&UsersModel>, is_race: bool) -> (Model, Vec<i32>) {
    match users {
        Some(users) => {
            let input = users.model.inputs.get(users.index(report, true));
            (Model::File(users.file.clone()), input.map(|it| it.shape.clone()).unwrap_or_default())
        }
        // Its scratch memory is what two threads fight over.
        None if is_race => (convolution([1, 4, 4, 1]), vec![1, 4, 4, 1]),
        None => {
            let model = sized(report.copy.map_or(SOME_LENGTH, |copy| copy.length));
            (Model::Synthetic(model.clone()), model.shape)
        }
    }
}

/// A shape for which the arena has to grow.
fn grown(shape: &[i32], by: i32) -> Vec<i32> {
    let mut shape = shape.to_vec();
    shape.iter_mut().take(1).for_each(|size| *size = size.saturating_mul(by));
    shape
}

fn expand(steps: &str, report: &Report, users: Option<&UsersModel>, shape: &[i32]) -> String {
    let index = |is_input| users.map_or(0, |users| users.index(report, is_input)).to_string();
    let length = report.copy.map_or(SOME_LENGTH, |copy| copy.length);
    // It ends where the report's copy faulted. No buffer ends before its first byte, so that gets half.
    let short = report.copy.map(|copy| copy.offset).filter(|&offset| offset > 0).unwrap_or(length / 2);
    // A heap block ends on 16 bytes.
    let misalign = short.next_multiple_of(16) - short;
    // The guard profiles leave small heap blocks alone.
    let backing = if length < 4096 { "Mapping" } else { "Heap" };
    let words = [
        ("READY", "CREATE, Allocate(on: 0)".into()),
        ("CREATE", create(1)),
        ("SHORT(Heap)", format!("MakeBuffer(buffer: 0, size: Bytes({short}), misalign: {misalign})")),
        ("SHORT(Guarded)", format!("MakeBuffer(buffer: 0, size: Bytes({short}), backing: Guarded)")),
        ("FOR_INPUT", format!("MakeBuffer(buffer: 0, size: Exact(0, Input(INPUT)), backing: {backing})")),
        ("FOR_OUTPUT", format!("MakeBuffer(buffer: 0, size: Exact(0, Output(OUTPUT)), backing: {backing})")),
        ("VIEW_INPUT", "TakeView(view: 0, on: 0, tensor: Input(INPUT))".into()),
        ("VIEW_OUTPUT", "TakeView(view: 0, on: 0, tensor: Output(OUTPUT))".into()),
        ("COPY_IN", "CopyIn(buffer: 0, on: 0, input: INPUT)".into()),
        ("COPY_OUT", "CopyOut(on: 0, output: OUTPUT, buffer: 0)".into()),
        (
            "GROW",
            format!("Resize(on: 0, input: INPUT, shape: {:?})", grown(shape, if length < 4096 { 256 } else { 2 })),
        ),
        ("SHRINK", format!("Resize(on: 0, input: INPUT, shape: {shape:?})")),
        ("ROUNDS", if users.is_some() { "10" } else { "50000" }.into()),
        ("OUTPUT", index(false)),
        ("INPUT", index(true)),
    ];
    words.iter().fold(steps.into(), |steps: String, (word, text)| steps.replace(word, text))
}

fn controls(report: &Report, users: Option<&UsersModel>) -> Result<Vec<Trial>> {
    let ((model, shape), run) = (subject(report, users, false), plain_run(users, "Pattern(0)"));
    let control = |about: &str, model: &Model, steps: String| trial(CONTROL, about, Binding::C, model, &steps);
    let with_xnnpack = "MapModel(model: 0), CreateInterpreter(interpreter: 0, model: 0, threads: 4, xnnpack: true)";
    let two = "CreateInterpreter(interpreter: 1, model: 0), Allocate(on: 0), Allocate(on: 1), \
               Race(left: [Invoke(on: 0)], right: [Invoke(on: 1)], rounds: 3)";
    let resize = expand("READY, GROW", report, users, &shape);
    let mut trials = vec![
        control("A plain run.", &model, format!("{}, {}", create(1), plain_run(users, "Fill(0)")))?,
        control(
            "A run on four threads, with XNNPACK where the runtime has it.",
            &model,
            format!("{with_xnnpack}, {run}"),
        )?,
        control("A run after a resize.", &model, format!("{resize}, {run}"))?,
        control("Two interpreters on one model, each with its own thread.", &model, format!("{}, {two}", create(1)))?,
    ];
    if users.is_some() {
        for byte in [0x7f, 0xff] {
            let steps = format!("{}, {}", create(1), plain_run(users, &format!("Fill({byte})")));
            trials.push(control("A run on extreme values, which are out of range as indices.", &model, steps)?);
        }
    } else {
        trials.push(control(
            "A convolution on three threads.",
            &convolution([1, 32, 32, 4]),
            format!("{}, {run}", create(3)),
        )?);
    }
    Ok(trials)
}

/// Every hypothesis gets a trial: those of its recipes that crash in the report's phase, or else its first.
pub(super) fn trials(report: &Report, users: Option<&UsersModel>) -> Result<Vec<Trial>> {
    let mut trials = controls(report, users)?;
    let phase = report.phase.or(report.is_in_memcpy().then_some(triage::Phase::Copy));
    for recipes in RECIPES.chunk_by(|one, other| one[0] == other[0]) {
        let fitting: Vec<_> = recipes.iter().filter(|recipe| phase == recipe[1].parse().ok()).collect();
        for &[hypothesis, own_phase, about, steps] in if fitting.is_empty() { vec![&recipes[0]] } else { fitting } {
            let (model, shape) = subject(report, users, steps.contains("Race") && own_phase != "copy");
            let mut made =
                trial(hypothesis.parse()?, about, Binding::C, &model, &expand(steps, report, users, &shape))?;
            made.case.pinned.extend(report.copy.map(|copy| copy.length));
            trials.push(made);
        }
    }
    Ok(trials)
}
