//! The trial for a message that compares two sizes, shapes or types: the data is just as the message describes it.
//!
//! The refusal is then the same. That shows the symptom, and not why the app's data differs from the tensor.

use anyhow::{Context, Result, bail};
use case::{Backing, Binding, Primitive, Size};
use models::{Element, Graph, Synthetic};
use triage::{Phase, Report, ShapeDifference};

use crate::subject::{Subject, UsersModel, sized};
use crate::trial::{Scene, Shows, Trial};

/// The element of a synthesised tensor, for a type as messages name it.
fn element_named(name: &str) -> Option<Element> {
    match name.to_uppercase().as_str() {
        "FLOAT32" => Some(Element::Float32),
        "INT32" => Some(Element::Int32),
        "UINT8" => Some(Element::Uint8),
        "INT8" => Some(Element::Int8),
        _ => None,
    }
}

/// The same for the element of an array.
fn primitive_named(name: &str, binding: Binding) -> Result<Primitive> {
    Ok(match (element_named(name), name.to_uppercase().as_str()) {
        (Some(element), _) => Primitive::holding_in(binding, element),
        (None, "FLOAT64") => Primitive::Double,
        (None, "INT64") => Primitive::Long,
        (None, "INT16") => Primitive::Short,
        (None, "BOOL") => Primitive::Boolean,
        (None, _) => bail!("a case cannot make an array of {name}"),
    })
}

fn shape(sizes: &[u64]) -> Vec<i32> {
    sizes.iter().map(|&size| size.try_into().unwrap_or(i32::MAX)).collect()
}

pub(crate) fn is_described_by(report: &Report) -> bool {
    report.buffer_bytes.is_some()
        || report.buffer_shape.is_some()
        || report.buffer_type.is_some()
        || report.shape_difference().is_some()
}

/// Small shapes of a tensor and of data that differ in just this way.
fn shapes_with(difference: ShapeDifference) -> (Vec<u64>, Vec<u64>) {
    let ones = |rank: u64| vec![1; rank.min(models::limits::RANK as u64) as usize];
    match difference {
        ShapeDifference::Ranks { tensor, data } => (ones(tensor), ones(data)),
        ShapeDifference::Dimension { axis, tensor, data } => {
            ([ones(axis), vec![tensor]].concat(), [ones(axis), vec![data]].concat())
        }
    }
}

/// The data's shape, as near to the tensor's as the message allows.
fn data_shape(report: &Report, of_tensor: &[i32]) -> Option<Vec<i32>> {
    match report.shape_difference() {
        None => report.buffer_shape.as_deref().map(shape),
        Some(difference) => {
            let mut sizes = shape(&shapes_with(difference).1);
            if let (ShapeDifference::Dimension { .. }, Some(&differing)) = (difference, sizes.last()) {
                let axis = sizes.len() - 1;
                sizes = of_tensor.to_vec();
                *sizes.get_mut(axis)? = differing;
            }
            Some(sizes)
        }
    }
}

/// A model with the report's tensor, and the shape to resize it to if no model can declare that one.
fn synthesised(report: &Report, is_input: bool) -> Result<(Subject, Option<Vec<i32>>)> {
    let mut model = sized(report.tensor_bytes.unwrap_or(16));
    let mut resize = None;
    let stated = report.tensor_shape.clone().or(report.shape_difference().map(|difference| shapes_with(difference).0));
    match stated.as_deref().map(shape) {
        Some(shape) if shape.len() <= 4 && !shape.contains(&0) => model.shape = shape,
        other => resize = other,
    }
    if let Some(name) = &report.tensor_type {
        let element = element_named(name);
        let element =
            element.with_context(|| format!("no model is synthesised with {name} tensors; pass yours with --model"))?;
        model = Synthetic::new(Graph::Increment, element, vec![1]);
    }
    if let Some(name) = &report.tensor_name {
        let name = name.replace('\0', "");
        model.names = if is_input { vec![name] } else { vec![String::new(), name] };
    }
    Ok((Subject::synthetic(model), resize))
}

/// Fails, with the reason, for a message that no case can match.
pub(crate) fn trial(scene: &Scene, users: Option<&UsersModel>) -> Result<Trial> {
    let report = scene.report;
    let fitting = users.and_then(|users| users.fitting(report).next());
    // Where the wording gives no direction, an input takes a byte count and an output a shape.
    let is_input = report.is_input.or(fitting.map(|tensor| tensor.is_input)).unwrap_or(report.tensor_shape.is_none());
    let (subject, resize) =
        if users.is_some() { (scene.subject.clone(), None) } else { synthesised(report, is_input)? };
    let mut steps = scene.ready();
    if let Some(shape) = &resize {
        steps = steps.resize(0, shape).allocate();
    }
    let of_tensor = resize.unwrap_or(subject.shape.clone());
    let element = report.buffer_type.as_deref().or(fitting.map(|named| named.tensor.element)).unwrap_or("FLOAT32");
    steps = match report.buffer_bytes {
        Some(bytes) => steps.buffer(Size::Bytes(bytes), Backing::Mapping),
        None => {
            steps.array(primitive_named(element, scene.binding)?, data_shape(report, &of_tensor).unwrap_or(of_tensor))
        }
    };
    let steps = steps.copy(if is_input { subject.input() } else { subject.output() });
    let mut trial = scene.on(subject).trial(Phase::Copy, "The data is as the message describes it.", steps);
    trial.case.pinned = report.tensor_bytes.into_iter().chain(report.buffer_bytes).collect();
    trial.case.validate()?;
    Ok(Trial { shows: Shows::Symptom, ..trial })
}
