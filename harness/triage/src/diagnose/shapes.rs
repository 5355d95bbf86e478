//! Explains two shapes, or two sizes of one dimension.

use super::Evidence;
use super::layouts::{Grid, detector_grids, rounding_stride, whole_ratio};
use crate::HypothesisId::*;

fn grid_of(shape: &[u64]) -> Option<Grid> {
    detector_grids().find(|grid| shape.len() >= 2 && shape.contains(&grid.boxes))
}

fn elements(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size))
}

pub(super) fn weigh(tensor: &[u64], buffer: &[u64], is_input: Option<bool>, evidence: &mut Evidence) {
    let both = format!("The tensor is {tensor:?}, and the data is {buffer:?}.");
    let may_be_output = is_input != Some(true);
    let (our_grid, their_grid) = (grid_of(tensor), grid_of(buffer));
    for (whose, grid) in [("tensor", our_grid), ("data", their_grid)] {
        if let Some(grid) = grid.filter(|_| may_be_output && tensor.len() >= 3) {
            evidence.support(DetectorHead, 6, format!("The {whose} has {grid}."));
        }
    }
    let sorted = |shape: &[u64]| {
        let mut shape = shape.to_vec();
        shape.sort_unstable();
        shape
    };
    if tensor.len() != buffer.len() {
        if elements(tensor) == elements(buffer) {
            evidence.support(Rank, 10, format!("{both} They hold the same number of values."));
        } else {
            evidence.support(Rank, 4, both.clone());
            if may_be_output {
                evidence.support(
                    OutputOrder,
                    8,
                    format!("{both} They differ in rank and in size, as two different outputs would."),
                );
                if tensor.len().max(buffer.len()) >= 3 {
                    evidence.support(
                        DetectorHead,
                        5,
                        format!("{both} One is laid out as boxes or cells, and the other differently."),
                    );
                }
            }
        }
    } else if sorted(tensor) == sorted(buffer) {
        let id = if tensor.len() == 4 { Channels } else { Rank };
        evidence.support(id, 10, format!("{both} They have the same dimensions in another order."));
    } else {
        let axes: Vec<usize> = (0..tensor.len()).filter(|&axis| tensor[axis] != buffer[axis]).collect();
        let (first, last) = (axes[0], axes[axes.len() - 1]);
        // An image has few channels, and a detector's grid has many values in each cell.
        let is_image = tensor.len() == 4 && (first < 3 || tensor[3].min(buffer[3]) <= 4);
        if is_input == Some(true) || is_image || (first == 0 && tensor.len() > 1) {
            for axis in [first, last] {
                weigh_axis(axis as u64, tensor[axis], buffer[axis], evidence);
            }
        }
        if may_be_output && last > 0 {
            let same_grid = our_grid.zip(their_grid).is_some_and(|(ours, theirs)| ours.boxes == theirs.boxes);
            if same_grid || (axes == [tensor.len() - 1] && tensor[last].max(buffer[last]) > 1) {
                let hint = if tensor[last].abs_diff(buffer[last]) == 1 {
                    " One apart suggests a background class."
                } else {
                    ""
                };
                evidence.support(ClassCount, if same_grid { 13 } else { 9 }, format!("{both}{hint}"));
            }
            if tensor.len() >= 3 && !evidence.has(DetectorHead) {
                evidence.support(
                    DetectorHead,
                    7,
                    format!("{both} They differ in the number of boxes or cells, or of values for each."),
                );
            }
            evidence.support(OutputOrder, 3, format!("{both} The data may be meant for another output."));
            let is_stride_apart = |axis: usize| matches!(whole_ratio(tensor[axis], buffer[axis]), Some(2 | 4));
            if tensor.len() == 4 && tensor[3] > 4 && axes == [1, 2] && is_stride_apart(1) && is_stride_apart(2) {
                evidence.support(OutputOrder, 5, "The grids differ as a detector's outputs at two strides do.");
            }
        }
    }
}

/// One dimension of an input, whose rank may be unknown.
pub(super) fn weigh_axis(axis: u64, tensor: u64, buffer: u64, evidence: &mut Evidence) {
    let fact = format!("Dimension {axis} is {tensor} in the tensor, and {buffer} in the data.");
    let mut support = |id, weight, more: &str| {
        if !evidence.has(id) {
            evidence.support(id, weight, format!("{fact}{more}"));
        }
    };
    let is_channels = |size| [1, 3, 4].contains(&size);
    if tensor == 1 && !(axis == 3 && is_channels(buffer)) {
        support(NotResized, if axis == 0 { 6 } else { 10 }, " A dynamic dimension is 1 until it is resized.");
    }
    if axis == 0 {
        support(Batch, 9, "");
        if tensor.min(buffer) > 64 {
            support(SequenceLength, 10, " Both are large for a batch.");
        }
    } else if is_channels(tensor) && is_channels(buffer) {
        support(Channels, 9, "");
    } else if tensor == 3 || buffer == 3 {
        support(Channels, 8, " One side has its channels first, and the other last.");
    } else {
        if let Some(stride) = rounding_stride(tensor.max(buffer), tensor.min(buffer)) {
            let more =
                format!(" {} rounded up to a multiple of {stride} is {}.", tensor.min(buffer), tensor.max(buffer));
            support(StrideRounding, 9, &more);
        }
        if (16..=4096).contains(&tensor.max(buffer)) {
            support(Resolution, 7, "");
        }
        support(SequenceLength, 5, "");
    }
}

pub(super) fn weigh_batch(one: &[u64], other: &[u64], evidence: &mut Evidence) {
    let both = format!("One element is {one:?}, and another is {other:?}.");
    evidence.support(RaggedBatch, 8, format!("{both} No interpreter is involved: this is tf.data."));
    if let ([height, width, channels], [other_height, other_width, other_channels]) = (one, other) {
        let resized = (height, width) != (other_height, other_width);
        if channels != other_channels && *channels.max(other_channels) <= 4 {
            evidence.support(
                Channels,
                if resized { 6 } else { 9 },
                format!("The images have {channels} and {other_channels} channels."),
            );
        }
        if resized {
            evidence.support(
                Resolution,
                7,
                format!("The images are {height} x {width} and {other_height} x {other_width}."),
            );
        }
    }
}
