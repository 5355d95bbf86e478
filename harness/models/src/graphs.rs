//! The graphs with known arithmetic: their tensors and operators.

use arbitrary::Arbitrary;
use schema::{AddOptions, BuiltinOperator, Conv2DOptions, MaximumMinimumOptions, Options, UniqueOptions};
use serde::{Deserialize, Serialize};

use super::data_type::DataType;
use super::definition::{GraphDef, OperatorDef, QuantisationDef, TensorDef};
use super::element::Element;

pub(crate) const FILTERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Arbitrary, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Graph {
    /// `x + 1`, with the 1 stored in the model.
    Increment,
    /// Two inputs that broadcast, and two outputs: their sum and their maximum.
    SumAndMax,
    /// The distinct values of a vector, which is a dynamic output, and each element's place among them.
    Unique,
    /// A 3x3 convolution into 8 channels. From about 32x32x4 on it uses worker threads.
    Conv,
    /// No input, and one output that is always 2.
    Constant,
}

impl Graph {
    /// The rank that the graph's input must have, if it matters.
    pub fn rank(self) -> Option<usize> {
        match self {
            Graph::Unique => Some(1),
            Graph::Conv => Some(4),
            Graph::Constant => Some(0),
            Graph::Increment | Graph::SumAndMax => None,
        }
    }

    /// The axes of an input of this rank that a converter may leave open.
    pub(crate) fn dynamic_axes(self, rank: usize) -> Vec<usize> {
        // The weights fix a convolution's channels.
        if self == Graph::Conv { vec![0, 1, 2] } else { (0..rank).collect() }
    }

    /// How many inputs and outputs it has.
    pub(crate) fn arity(self) -> (u8, u8) {
        match self {
            Graph::Increment | Graph::Conv => (1, 1),
            Graph::SumAndMax => (2, 2),
            Graph::Unique => (1, 2),
            Graph::Constant => (0, 1),
        }
    }
}

impl GraphDef {
    fn add(&mut self, tensor: TensorDef) -> i32 {
        self.tensors.push(tensor);
        self.tensors.len() as i32 - 1
    }

    fn input(&mut self, element: Element, shape: &[i32]) -> i32 {
        let index = self.add(tensor(element, shape, []));
        self.inputs.push(index);
        index
    }

    /// Adds an operator whose outputs are outputs of the graph.
    fn apply(&mut self, operator: OperatorDef, inputs: &[i32], outputs: &[(Element, &[i32])]) {
        let outputs: Vec<i32> = outputs.iter().map(|&(element, shape)| self.add(tensor(element, shape, []))).collect();
        self.outputs.extend(&outputs);
        self.operators.push(OperatorDef { inputs: inputs.to_vec(), outputs, ..operator });
    }
}

fn with_defaults<Table: Options>(operator: BuiltinOperator) -> OperatorDef {
    let mut definition = OperatorDef::new(operator);
    definition.use_options::<Table>();
    definition
}

/// These graphs quantise with a scale of 1, so that their arithmetic is exact.
fn exact_quantisation(element: Element, zero_point: i32) -> Option<QuantisationDef> {
    element.is_quantised().then(|| QuantisationDef::per_tensor(1.0, zero_point.into()))
}

fn tensor(element: Element, shape: &[i32], values: impl IntoIterator<Item = f64>) -> TensorDef {
    let mut data = Vec::new();
    values.into_iter().for_each(|value| element.write(value, &mut data));
    TensorDef {
        tensor_type: DataType::from(element).in_schema(),
        shape: shape.to_vec(),
        shape_signature: data.is_empty().then(|| vec![-1; shape.len()]),
        quantisation: exact_quantisation(element, 0),
        data,
        is_variable: false,
    }
}

/// The convolution's weight at a flat index. Most are 0, so that sums seldom saturate.
pub(crate) fn weight(index: usize) -> f64 {
    match index % 7 {
        0 | 3 => 1.0,
        5 => -1.0,
        _ => 0.0,
    }
}

/// `shape` is that of each input.
pub(crate) fn build(kind: Graph, element: Element, shape: &[i32]) -> GraphDef {
    let add = with_defaults::<AddOptions>(BuiltinOperator::ADD);
    let mut graph = GraphDef::default();
    match kind {
        Graph::Increment => {
            let inputs = [graph.input(element, shape), graph.add(tensor(element, &[], [1.0]))];
            graph.apply(add, &inputs, &[(element, shape)]);
        }
        Graph::SumAndMax => {
            let inputs = [graph.input(element, shape), graph.input(element, shape)];
            let maximum = with_defaults::<MaximumMinimumOptions>(BuiltinOperator::MAXIMUM);
            graph.apply(add, &inputs, &[(element, shape)]);
            graph.apply(maximum, &inputs, &[(element, shape)]);
        }
        Graph::Unique => {
            let input = graph.input(element, shape);
            let unique = with_defaults::<UniqueOptions>(BuiltinOperator::UNIQUE);
            graph.apply(unique, &[input], &[(element, shape), (Element::Int32, shape)]);
        }
        Graph::Conv => convolution(&mut graph, element, shape),
        Graph::Constant => {
            let one = graph.add(tensor(element, &[], [1.0]));
            graph.apply(add, &[one, one], &[(element, &[])]);
        }
    }
    graph
}

fn convolution(graph: &mut GraphDef, element: Element, shape: &[i32]) {
    let filters = FILTERS as i32;
    // uint8 holds a weight of -1 by way of its zero point.
    let zero_point = i32::from(element == Element::Uint8);
    let values = (0..FILTERS * 9 * shape[3] as usize).map(|index| weight(index) + f64::from(zero_point));
    let mut weights = tensor(element, &[filters, 3, 3, shape[3]], values);
    weights.quantisation = exact_quantisation(element, zero_point);
    let mut bias = tensor(if element.is_quantised() { Element::Int32 } else { element }, &[filters], [0.0; FILTERS]);
    bias.quantisation = exact_quantisation(element, 0);
    let inputs = [graph.input(element, shape), graph.add(weights), graph.add(bias)];

    let mut operator = OperatorDef::new(BuiltinOperator::CONV_2D);
    operator.set_option(Conv2DOptions::STRIDE_W, 1);
    operator.set_option(Conv2DOptions::STRIDE_H, 1);
    graph.apply(operator, &inputs, &[(element, &[shape[0], shape[1], shape[2], filters])]);
}
