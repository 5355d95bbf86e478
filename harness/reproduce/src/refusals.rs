//! The trials for an error message: calls that fit, then those that the message describes, then its rivals.

use anyhow::{Context, Result, bail};
use scenario::{Binding, Element, Graph, Model, Synthetic};
use triage::HypothesisId as Id;
use triage::{Kind, Language, Report};

use super::trial::{CONTROL, Trial, UsersModel, create, plain_run, sized, trial};

/// Why the interpreter has no part in a message, if it has none.
pub(super) fn not_applicable(report: &Report) -> Option<&'static str> {
    let best = report.hypotheses.first().map(|it| it.id);
    let in_tflite = report
        .frames
        .iter()
        .any(|it| it.function.as_ref().is_some_and(|name| name.starts_with("org.tensorflow.lite.Tensor")));
    let is_overflow = report.exception.as_ref().is_some_and(|class| class.starts_with("Buffer"));
    match (report.kind, report.language) {
        (Kind::BatchMismatch, _) => {
            Some("tf.data raises this while it builds a batch, before any interpreter is involved.")
        }
        _ if best == Some(Id::ModelCompressed) => {
            Some("Android's asset manager raises this before TFLite sees the model.")
        }
        _ if is_overflow && !report.frames.is_empty() && !in_tflite => {
            Some("The buffer ran out in code that fills or reads it, outside the interpreter's own copy.")
        }
        (Kind::SizeMismatch, Language::Python | Language::Dart)
            if !is_prepare(report) && best != Some(Id::MissingOp) =>
        {
            let is_own_check = report.language == Language::Python || report.tensor_shape.is_some();
            is_own_check
                .then_some("The binding raises this from a check of its own, before the interpreter sees the data.")
        }
        _ => None,
    }
}

fn is_prepare(report: &Report) -> bool {
    report.hypotheses.iter().any(|it| it.id == Id::FixedShape)
}

/// Swift and React Native compare byte counts as the C API does, and pass on its other errors.
pub(super) fn binding(report: &Report) -> Binding {
    if report.language == Language::Java { Binding::Java } else { Binding::C }
}

fn shape(sizes: &[u64]) -> Vec<i32> {
    sizes.iter().map(|&size| size.try_into().unwrap_or(i32::MAX)).collect()
}

/// A model with the report's tensor, and the steps that finish shaping it.
fn synthesised(report: &Report, is_input: bool) -> Result<(Model, String)> {
    let mut model = sized(report.tensor_bytes.unwrap_or(16));
    let mut resize = String::new();
    match report.tensor_shape.as_deref().map(shape) {
        Some(shape) if shape.len() <= 4 && !shape.contains(&0) => model.shape = shape,
        Some(shape) => resize = format!(", Resize(on: 0, input: 0, shape: {shape:?}), Allocate(on: 0)"),
        None => {}
    }
    if let Some(name) = &report.tensor_type {
        let elements = [
            ("FLOAT32", Element::Float32),
            ("INT32", Element::Int32),
            ("UINT8", Element::Uint8),
            ("INT8", Element::Int8),
        ];
        let element = elements.iter().find(|(known, _)| known == name);
        model = Synthetic::new(
            Graph::Increment,
            element.with_context(|| format!("no model is synthesised with {name} tensors; pass yours with --model"))?.1,
            vec![1],
        );
    }
    if let Some(name) = &report.tensor_name {
        model.names = (!is_input).then(String::new).into_iter().chain([name.replace('\0', "")]).collect();
    }
    Ok((Model::Synthetic(model), resize))
}

/// The step that makes the data which the message describes.
fn data(report: &Report, tensor_element: &str) -> Result<Option<String>> {
    let primitives = [
        ("FLOAT32", "float"),
        ("INT32", "int"),
        ("INT64", "long"),
        ("INT16", "short"),
        ("UINT8", "byte"),
        ("INT8", "byte"),
        ("BOOL", "boolean"),
    ];
    let array = |name: &str, shape: Vec<i32>| {
        let primitive = primitives.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, element) = primitive.with_context(|| format!("a case cannot make an array of {name}"))?;
        Ok(Some(format!("MakeArray(buffer: 0, element: {element}, shape: {shape:?})")))
    };
    match (report.buffer_bytes, &report.buffer_shape, &report.buffer_type) {
        (Some(bytes), ..) => Ok(Some(format!("MakeBuffer(buffer: 0, size: Bytes({bytes}), backing: Mapping)"))),
        (_, Some(sizes), _) => array(tensor_element, shape(sizes)),
        (.., Some(name)) => array(name, vec![1]),
        _ => Ok(None),
    }
}

pub(super) fn trials(report: &Report, users: Option<&UsersModel>) -> Result<Vec<Trial>> {
    let (binding, best) = (binding(report), report.hypotheses.first().map_or(Id::FixedShape, |it| it.id));
    if report.kind == Kind::ModelError || is_prepare(report) {
        return of_model(report, users, best);
    }
    let fitting = users.and_then(|users| report.tensors.iter().find(|it| it.model == users.place));
    // Where the wording gives no direction, an input takes a byte count and an output a shape.
    let is_input = report.is_input.or(fitting.map(|it| it.is_input)).unwrap_or(report.tensor_shape.is_none());
    let (model, resize) = match users {
        Some(users) => (Model::File(users.file.clone()), String::new()),
        None => synthesised(report, is_input)?,
    };
    let start = format!("{}, Allocate(on: 0){resize}", create(1));
    let make = |hypothesis, about: &str, steps: String| {
        trial(hypothesis, about, binding, &model, &format!("{start}, {steps}"))
    };
    let index = |is_input| users.map_or(0, |users| users.index(report, is_input));
    let copy = |is_input| match is_input {
        true => (format!("Input({})", index(true)), format!("CopyIn(buffer: 0, on: 0, input: {})", index(true))),
        false => (format!("Output({})", index(false)), format!("CopyOut(on: 0, output: {}, buffer: 0)", index(false))),
    };
    let mut trials = vec![make(CONTROL, "Every buffer fits its tensor.", plain_run(users, "Fill(0)"))?];

    let is_overflow = report.exception.as_ref().is_some_and(|class| class.starts_with("Buffer"));
    match data(report, fitting.map_or("FLOAT32", |it| it.tensor.element))? {
        Some(data) => {
            let mut made =
                make(best, "The data is as the message describes it.", format!("{data}, {}", copy(is_input).1))?;
            made.case.pinned = report.tensor_bytes.into_iter().chain(report.buffer_bytes).collect();
            trials.push(made);
        }
        None if is_overflow => {
            let (tensor, step) = copy(false);
            let steps = format!("MakeBuffer(buffer: 0, size: Minus(0, {tensor}, 1)), {step}");
            trials.push(make(Id::BufferTooSmall, "The output buffer is a byte too small.", steps)?);
        }
        None => bail!("the message gives no size, shape or type to reproduce"),
    }
    if binding == Binding::Java {
        let (tensor, step) = copy(is_input && !is_overflow);
        let steps = format!(
            "MakeBuffer(buffer: 0, size: Exact(0, {tensor}), capacity: Exact(0, {tensor}), position: 1), {step}"
        );
        trials.push(make(Id::BufferPosition, "A buffer of the right capacity is not rewound.", steps)?);
    }
    Ok(trials)
}

/// Errors that lie in the model, or in one of its operators.
fn of_model(report: &Report, users: Option<&UsersModel>, best: Id) -> Result<Vec<Trial>> {
    let make = |hypothesis, about: &str, model: &Model, steps: String| {
        trial(hypothesis, about, binding(report), model, &steps)
    };
    let load = format!("{}, Allocate(on: 0)", create(1));
    let sound = Model::Synthetic(sized(16));
    let mut trials = vec![make(CONTROL, "A sound model is loaded.", &sound, load.clone())?];
    let Some(users) = users else {
        if best != Id::ModelInvalid {
            bail!("this error depends on the model's own operators; pass the model with --model");
        }
        let steps = "MapModel(model: 0, length: Bytes(130)), CreateInterpreter(interpreter: 0, model: 0)";
        trials.push(make(best, "The bytes are not a whole model.", &sound, steps.into())?);
        return Ok(trials);
    };
    let model = Model::File(users.file.clone());
    trials.push(make(best, "The model is loaded and run as it is.", &model, format!("{load}, Invoke(on: 0)"))?);
    // The two counts are as the elements that an input was resized to, and those that the model needs.
    let (one, other) = report.counts.unwrap_or_default();
    for (input, tensor) in users.model.inputs.iter().enumerate().take(4) {
        for (axis, (times, over)) in
            (0..tensor.shape.len()).flat_map(|axis| [(axis, (one, other)), (axis, (other, one))])
        {
            let mut shape = tensor.shape.clone();
            let product = u64::from(shape[axis].unsigned_abs()).checked_mul(times);
            let size =
                product.filter(|it| over > 0 && it.is_multiple_of(over)).and_then(|it| i32::try_from(it / over).ok());
            if let Some(size) = size.filter(|&size| size != shape[axis]) {
                shape[axis] = size;
                let steps = format!("{}, Resize(on: 0, input: {input}, shape: {shape:?}), Allocate(on: 0)", create(1));
                trials.push(make(
                    best,
                    "An input is resized by the ratio of the message's two counts.",
                    &model,
                    steps,
                )?);
            }
        }
    }
    Ok(trials)
}
