//! The tensors and operators of each synthesised graph.

use super::flatbuffer::Field;
use super::{Element, Graph, Synthetic};

pub(super) const FILTERS: usize = 8;

pub(super) struct TensorDef {
    pub(super) element: Element,
    /// Its number in the schema, if that is not the element's.
    pub(super) schema_type: Option<u8>,
    pub(super) shape: Vec<i32>,
    /// The scale and the zero point. These graphs have scale 1, so that their arithmetic is exact.
    pub(super) quantisation: Option<(f32, i64)>,
    /// The axis along which each index has a scale of its own.
    pub(super) channel_axis: Option<usize>,
    /// It keeps its values from one invoke to the next.
    pub(super) is_variable: bool,
    /// Empty unless the tensor is a constant.
    pub(super) data: Vec<u8>,
}

/// An operator's numbers in TFLite's schema.
#[derive(Clone)]
pub(super) struct Builtin {
    pub(super) code: i32,
    /// Its member of the `BuiltinOptions` union.
    pub(super) options: u8,
    /// The options that differ from the schema's defaults, by field number.
    pub(super) fields: Vec<(u16, Field)>,
}

const ADD: Builtin = Builtin { code: 0, options: 11, fields: Vec::new() };
const MAXIMUM: Builtin = Builtin { code: 55, options: 39, fields: Vec::new() };
const UNIQUE: Builtin = Builtin { code: 103, options: 80, fields: Vec::new() };

pub(super) struct Operator {
    pub(super) builtin: Builtin,
    pub(super) inputs: Vec<i32>,
    pub(super) outputs: Vec<i32>,
}

#[derive(Default)]
pub(super) struct GraphDef {
    pub(super) tensors: Vec<TensorDef>,
    pub(super) operators: Vec<Operator>,
    pub(super) inputs: Vec<i32>,
    pub(super) outputs: Vec<i32>,
}

impl GraphDef {
    pub(super) fn add(&mut self, tensor: TensorDef) -> i32 {
        self.tensors.push(tensor);
        self.tensors.len() as i32 - 1
    }

    fn input(&mut self, element: Element, shape: &[i32]) -> i32 {
        let index = self.add(tensor(element, shape, []));
        self.inputs.push(index);
        index
    }

    /// Adds an operator whose outputs are outputs of the graph.
    fn apply(&mut self, builtin: Builtin, inputs: &[i32], outputs: &[(Element, &[i32])]) {
        let outputs: Vec<i32> = outputs.iter().map(|&(element, shape)| self.add(tensor(element, shape, []))).collect();
        self.outputs.extend(&outputs);
        self.operators.push(Operator { builtin, inputs: inputs.to_vec(), outputs });
    }
}

fn tensor(element: Element, shape: &[i32], values: impl IntoIterator<Item = f64>) -> TensorDef {
    let mut data = Vec::new();
    values.into_iter().for_each(|value| element.write(value, &mut data));
    TensorDef {
        element,
        shape: shape.to_vec(),
        quantisation: element.is_quantised().then_some((1.0, 0)),
        schema_type: None,
        channel_axis: None,
        data,
        is_variable: false,
    }
}

/// The convolution's weight at a flat index. Most are 0, so that sums seldom saturate.
pub(super) fn weight(index: usize) -> f64 {
    match index % 7 {
        0 | 3 => 1.0,
        5 => -1.0,
        _ => 0.0,
    }
}

pub(super) fn build(model: &Synthetic) -> GraphDef {
    let (element, shape) = (model.element, model.shape.as_slice());
    let mut graph = GraphDef::default();
    match model.graph {
        Graph::Increment => {
            let inputs = [graph.input(element, shape), graph.add(tensor(element, &[], [1.0]))];
            graph.apply(ADD, &inputs, &[(element, shape)]);
        }
        Graph::SumAndMax => {
            let inputs = [graph.input(element, shape), graph.input(element, shape)];
            graph.apply(ADD, &inputs, &[(element, shape)]);
            graph.apply(MAXIMUM, &inputs, &[(element, shape)]);
        }
        Graph::Unique => {
            let input = graph.input(element, shape);
            graph.apply(UNIQUE, &[input], &[(element, shape), (Element::Int32, shape)]);
        }
        Graph::Conv => convolution(&mut graph, element, shape),
        Graph::Constant => {
            let one = graph.add(tensor(element, &[], [1.0]));
            graph.apply(ADD, &[one, one], &[(element, &[])]);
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
    weights.quantisation = weights.quantisation.and(Some((1.0, zero_point.into())));
    let mut bias = tensor(if element.is_quantised() { Element::Int32 } else { element }, &[filters], [0.0; FILTERS]);
    bias.quantisation = weights.quantisation.and(Some((1.0, 0)));
    let inputs = [graph.input(element, shape), graph.add(weights), graph.add(bias)];
    let strides = vec![(1, Field::Word(1)), (2, Field::Word(1))];
    graph.apply(
        Builtin { code: 3, options: 1, fields: strides },
        &inputs,
        &[(element, &[shape[0], shape[1], shape[2], filters])],
    );
}
