//! Narrows a diagnosis to the tensors of the reporter's own model.

use super::Evidence;
use super::layouts::{camera_size, rounding_stride};
use crate::HypothesisId::{self, *};
use crate::model::{Model, Tensor};
use crate::{Kind, Named, Report, Side};

/// The hypotheses about a byte count that a tensor's type and shape decide, and why each may not fit.
const DECIDED: [(HypothesisId, &str); 8] = [
    (ElementType, "No other element type gives the buffer's size at this tensor's shape."),
    (Batch, "The buffer is no whole number of this tensor's items."),
    (Channels, "No other number of channels gives the buffer's size."),
    (StrideRounding, "This tensor's size is not the buffer's, rounded up."),
    (Resolution, "No usual image of this tensor's type and channels has the buffer's size."),
    (NotResized, "This tensor has no dynamic dimension that could fit the buffer."),
    (OutputOrder, "No other tensor on that side of the model has the buffer's size."),
    (ClassCount, "This tensor is an input, or no other length of its rows gives the buffer's size."),
];

fn sizes(shape: &[i32]) -> Vec<u64> {
    shape.iter().map(|&size| size.unsigned_abs().into()).collect()
}

/// The inputs and outputs that the report could be about.
fn candidates<'a>(report: &Report, models: &'a [Model]) -> Vec<(Named, &'a Tensor, &'a [Tensor])> {
    let bytes = report.tensor_bytes.or(report.copy.map(|copy| copy.length));
    let mut found = Vec::new();
    for (place, model) in models.iter().enumerate() {
        for (is_input, side) in [(true, &model.inputs), (false, &model.outputs)] {
            for (index, tensor) in side.iter().enumerate().filter(|_| report.is_input.is_none_or(|it| it == is_input)) {
                let clues = [
                    report.tensor_name.as_ref().map(|name| *name == tensor.name),
                    bytes.map(|bytes| tensor.bytes == Some(bytes)),
                    report.tensor_shape.as_ref().map(|shape| *shape == sizes(&tensor.shape)),
                    report.tensor_type.as_ref().map(|name| name.eq_ignore_ascii_case(tensor.element)),
                ];
                // A name is enough for a tensor that may have been resized since.
                let resized = clues[0] == Some(true) && tensor.is_dynamic();
                if resized || (clues.contains(&Some(true)) && !clues.contains(&Some(false))) {
                    found.push((
                        Named { model: place, model_name: None, is_input, index, tensor: tensor.clone() },
                        tensor,
                        &side[..],
                    ));
                }
            }
        }
    }
    found
}

pub(super) fn weigh(report: &mut Report, models: &[Model], evidence: &mut Evidence) {
    for problem in models.iter().flat_map(|model| &model.problems) {
        let is_fitting = evidence.has(problem.hypothesis) || (problem.id == "truncated" && evidence.has(ModelInvalid));
        if is_fitting {
            evidence.support(problem.hypothesis, 20, format!("The model that was given: {}", problem.message));
        }
    }
    if models.iter().all(Model::is_whole) && report.stated_cause() == Some(ModelInvalid) {
        let why = "The model that was given is whole, so the app has another file, or maps this one wrongly.";
        evidence.doubt(ModelInvalid, 0, why);
    }

    let found = candidates(report, models);
    report.tensors = found.iter().map(|(named, ..)| named.clone()).collect();
    let has_clue = report.tensor_bytes.is_some() || report.tensor_shape.is_some() || report.copy.is_some();
    if found.is_empty() && has_clue {
        report.collect_next.push("The model that failed: no input or output of this one fits the report.");
    }
    if report.kind != Kind::SizeMismatch {
        return weigh_direction(report, evidence);
    }
    let mut fits = Vec::new();
    for (named, tensor, siblings) in &found {
        let is_meant = |other: &&Tensor| {
            report.buffer_bytes.is_some_and(|bytes| other.bytes == Some(bytes))
                || report.buffer_shape.as_ref().is_some_and(|shape| *shape == sizes(&other.shape))
        };
        if let Some(other) = siblings.iter().filter(|other| other != tensor).find(is_meant) {
            fits.push((
                OutputOrder,
                36,
                format!("The data fits {:?} exactly, and went to {:?}.", other.name, tensor.name),
            ));
        }
        if let Some(buffer) = report.buffer_bytes.filter(|_| tensor.bytes == report.tensor_bytes) {
            let about = format!("{:?} is {} {:?}.", tensor.name, tensor.element, tensor.shape);
            let explained = explanations(tensor, named.is_input, buffer).unwrap_or_default();
            fits.extend(explained.into_iter().map(|(id, weight, why)| (id, weight, format!("{about} {why}"))));
        }
    }
    // With no fit at all, two things differ at once, and the blind search stands.
    for (id, because) in DECIDED.into_iter().filter(|_| report.buffer_bytes.is_some() && !fits.is_empty()) {
        if evidence.has(id) && fits.iter().all(|(fit, ..)| *fit != id) {
            evidence.rule_out(id, because);
        }
    }
    fits.sort_by_key(|(id, ..)| *id);
    fits.dedup_by_key(|(id, ..)| *id);
    fits.into_iter().for_each(|(id, weight, why)| evidence.settle(id, 40 + weight, why));
}

/// Each single difference that turns the tensor's bytes into the buffer's.
fn explanations(tensor: &Tensor, is_input: bool, buffer: u64) -> Option<Vec<(HypothesisId, i32, String)>> {
    let (bytes, element, shape) = (tensor.bytes.filter(|&it| it > 0)?, tensor.element_bytes?, sizes(&tensor.shape));
    // The size that one dimension would need.
    let along = |axis: usize| {
        let rest = bytes / shape.get(axis)?;
        (buffer > 0 && buffer.is_multiple_of(rest)).then_some(buffer / rest)
    };
    let mut found = Vec::new();
    if let Some(other) = [1, 2, 4, 8].into_iter().find(|&other| (bytes / element).checked_mul(other) == Some(buffer)) {
        let weight = if [1, 4].contains(&other) { 30 } else { 18 };
        found.push((ElementType, weight, format!("The buffer has {other} bytes for each value, not {element}.")));
    }
    if let Some(items) = along(0).filter(|_| shape.len() > 1) {
        // Nobody exports with a batch above 1 by accident, and few apps make one.
        found.push((Batch, if shape[0] > 1 { 32 } else { 20 }, format!("The buffer holds a batch of {items}.")));
    }
    let dynamic: Vec<usize> = (0..shape.len()).filter(|&axis| tensor.shape_signature.get(axis) == Some(&-1)).collect();
    let fixed = dynamic.iter().fold(bytes, |rest, &axis| rest / shape[axis]);
    if is_input && dynamic.iter().any(|&axis| shape[axis] == 1) && buffer > bytes && buffer.is_multiple_of(fixed) {
        let weight = if dynamic.iter().any(|&axis| axis > 0 && shape[axis] == 1) { 34 } else { 19 };
        found.push((NotResized, weight, format!("Its signature is {:?}.", tensor.shape_signature)));
    }
    if let [_, a, b, c] = shape[..] {
        let (axis, height, width) = if c <= 4 || a > 4 { (3, a, b) } else { (1, b, c) };
        if let Some(channels) = along(axis).filter(|channels| [1, 3, 4].contains(channels)) {
            found.push((Channels, 28, format!("The buffer has {channels} channels.")));
        }
        let pixel = bytes / (height * width);
        let (pixels, side) = (buffer / pixel, (buffer / pixel).isqrt());
        if let Some((wide, tall)) = camera_size(pixels).filter(|_| buffer.is_multiple_of(pixel)) {
            found.push((
                Resolution,
                24,
                format!("The buffer could be {wide} x {tall}, a usual size of a camera's frame."),
            ));
        } else if buffer.is_multiple_of(pixel) && side * side == pixels && side > 0 {
            found.push((Resolution, 24, format!("The buffer could be {side} x {side}.")));
            if let Some(stride) = rounding_stride(height, side).filter(|_| height == width) {
                found.push((StrideRounding, 26, format!("{side} rounded up to a multiple of {stride} is {height}.")));
            }
        } else if buffer.is_multiple_of(pixel) && is_input {
            found.push((Resolution, 10, format!("The buffer has {pixels} such pixels, not {}.", height * width)));
        }
    } else if let Some(length) = (1..shape.len().max(2)).rev().find_map(|axis| along(axis.min(shape.len().max(1) - 1)))
    {
        let id = if is_input { SequenceLength } else { ClassCount };
        found.push((id, 22, format!("The buffer fits {length} in place of one of those dimensions.")));
    }
    Some(found)
}

/// A copy whose length only inputs have was a copy in, and likewise for outputs.
fn weigh_direction(report: &mut Report, evidence: &mut Evidence) {
    let (Some(copy), Some(first)) = (report.copy, report.tensors.first()) else { return };
    if report.tensors.iter().any(|other| other.is_input != first.is_input) {
        return;
    }
    report.is_input = Some(first.is_input);
    let why = match first.is_input {
        true => "In this model only an input has the copy's length.",
        false => "In this model only an output has the copy's length.",
    };
    let (of_buffer, of_tensor) = (&[BufferReleased][..], &[ClosedDuringUse, StaleTensor][..]);
    let is_buffer = (copy.side == Side::Source) == first.is_input;
    let (fitting, others) = if is_buffer { (of_buffer, of_tensor) } else { (of_tensor, of_buffer) };
    for &id in fitting {
        if evidence.has(id) {
            evidence.support(id, 6, why);
        }
    }
    others.iter().for_each(|&id| evidence.doubt(id, 6, why));
}
