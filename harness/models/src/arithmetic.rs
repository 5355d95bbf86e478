//! The outputs that a synthesised model must give, worked out without TFLite.

use super::element::Element;
use super::graphs::{FILTERS, Graph, weight};
use super::synthetic::Synthetic;
use crate::limits;

/// A copy of a tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorValues {
    pub shape: Vec<i32>,
    pub bytes: Vec<u8>,
}

/// Past this, rounding and overflow leave more than one right answer.
const LARGEST_INPUT: f64 = 1e4;

struct Input<'a> {
    element: Element,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

impl Input<'_> {
    fn at(&self, index: usize) -> Option<f64> {
        self.element.read(self.bytes, index).filter(|value| value.abs() <= LARGEST_INPUT)
    }

    /// The element that broadcasts to `index` of a tensor with this shape.
    fn broadcast_at(&self, shape: &[usize], mut index: usize) -> Option<f64> {
        let (mut own, mut stride) = (0, 1);
        for (&size, &full) in self.shape.iter().rev().zip(shape.iter().rev()) {
            own += index % full % size * stride;
            stride *= size;
            index /= full;
        }
        self.at(own)
    }
}

/// One output: its type, its shape, and the value at an index where only one is right.
struct Expected<'a> {
    element: Element,
    shape: Vec<usize>,
    at: Box<dyn Fn(usize) -> Option<f64> + 'a>,
}

impl Synthetic {
    /// Compares the outputs of a successful invoke with the model's arithmetic.
    /// Gives the number of values compared, or the first difference.
    pub fn check_outputs(&self, inputs: &[TensorValues], outputs: &[TensorValues]) -> Result<usize, String> {
        let inputs: Option<Vec<Input>> = inputs
            .iter()
            .map(|input| Some(Input { element: self.element, shape: sizes(&input.shape)?, bytes: &input.bytes }))
            .collect();
        let Some(inputs) = inputs else { return Ok(0) };
        let mut compared = 0;
        for (number, (want, got)) in self.expected(&inputs).unwrap_or_default().iter().zip(outputs).enumerate() {
            let count: usize = want.shape.iter().product();
            // Kernels disagree about the shape of an empty result, and no header settles it.
            if count == 0 {
                continue;
            }
            if sizes(&got.shape).as_ref() != Some(&want.shape) {
                return Err(format!("output {number} has shape {:?}, and {:?} is right", got.shape, want.shape));
            }
            let samples = count.min(limits::CHECKED_ELEMENTS);
            for index in (0..samples).map(|sample| sample * (count - 1) / (samples - 1).max(1)) {
                let Some(right) = (want.at)(index).map(|value| want.element.saturate(value)) else { continue };
                let value = want.element.read(&got.bytes, index).unwrap_or(f64::NAN);
                let close = (value - right).abs() <= self.tolerance(right);
                if !close {
                    return Err(format!("element {index} of output {number} is {value}, and {right} is right"));
                }
                compared += 1;
            }
        }
        Ok(compared)
    }

    fn tolerance(&self, right: f64) -> f64 {
        match (self.element, self.graph) {
            // The order of a sum is the kernel's choice.
            (Element::Float32, Graph::Conv) => 0.25 + right.abs() * 1e-5,
            (Element::Float32, _) => 1e-6 + right.abs() * 1e-6,
            _ => 0.0,
        }
    }

    fn expected<'a>(&self, inputs: &'a [Input]) -> Option<Vec<Expected<'a>>> {
        let element = self.element;
        Some(match (self.graph, inputs) {
            (Graph::Constant, []) => vec![Expected { element, shape: vec![], at: Box::new(|_| Some(2.0)) }],
            (Graph::Increment, [x]) => {
                vec![Expected { element, shape: x.shape.clone(), at: Box::new(|index| Some(x.at(index)? + 1.0)) }]
            }
            (Graph::SumAndMax, [a, b]) => vec![pairwise(a, b, |a, b| a + b)?, pairwise(a, b, f64::max)?],
            (Graph::Unique, [x]) => unique(x)?,
            // Another number of channels makes a grouped convolution.
            (Graph::Conv, [x]) if x.shape.get(3) == Some(&(self.shape[3] as usize)) => vec![convolution(x)?],
            _ => return None,
        })
    }
}

fn sizes(shape: &[i32]) -> Option<Vec<usize>> {
    shape.iter().map(|&size| size.try_into().ok()).collect()
}

fn pairwise<'a>(a: &'a Input, b: &'a Input, combine: fn(f64, f64) -> f64) -> Option<Expected<'a>> {
    let size = |input: &Input, axis| input.shape.iter().nth_back(axis).copied().unwrap_or(1);
    let shape: Vec<usize> = (0..a.shape.len().max(b.shape.len()))
        .rev()
        .map(|axis| match (size(a, axis), size(b, axis)) {
            (1, other) | (other, 1) => Some(other),
            (one, other) => (one == other).then_some(one),
        })
        .collect::<Option<_>>()?;
    let full = shape.clone();
    let at = move |index| Some(combine(a.broadcast_at(&full, index)?, b.broadcast_at(&full, index)?));
    Some(Expected { element: a.element, shape, at: Box::new(at) })
}

fn unique<'a>(x: &Input) -> Option<Vec<Expected<'a>>> {
    let mut place_of = std::collections::HashMap::new();
    let (mut distinct, mut places) = (Vec::new(), Vec::new());
    for index in 0..x.shape.iter().product() {
        // Adding 0 turns -0 into 0. Kernels may flush a denormal, so one has no certain place.
        let value = x.at(index).filter(|&value| !(value as f32).is_subnormal())? + 0.0;
        places.push(*place_of.entry(value.to_bits()).or_insert_with(|| {
            distinct.push(value);
            distinct.len() - 1
        }));
    }
    Some(vec![
        Expected { element: x.element, shape: vec![distinct.len()], at: Box::new(move |index| Some(distinct[index])) },
        Expected {
            element: Element::Int32,
            shape: x.shape.clone(),
            at: Box::new(move |index| Some(places[index] as f64)),
        },
    ])
}

fn convolution<'a>(x: &'a Input) -> Option<Expected<'a>> {
    let &[batch, height, width, channels] = x.shape.as_slice() else { return None };
    let at = move |index: usize| {
        let (filter, pixel) = (index % FILTERS, index / FILTERS);
        let (image, row, column) = (pixel / (width * height), pixel / width % height, pixel % width);
        let mut sum = 0.0;
        for tap in 0..9 {
            let (row, column) = ((row + tap / 3).wrapping_sub(1), (column + tap % 3).wrapping_sub(1));
            for channel in (0..channels).filter(|_| row < height && column < width) {
                let value = x.at(((image * height + row) * width + column) * channels + channel)?;
                sum += value * weight((filter * 9 + tap) * channels + channel);
            }
        }
        Some(sum)
    };
    Some(Expected { element: x.element, shape: vec![batch, height, width, FILTERS], at: Box::new(at) })
}
