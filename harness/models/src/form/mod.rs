//! A form: a small valid model whose element type is still open.

mod tensor;

use schema::{OptionField, Registry};

pub(super) use tensor::{OutputRange, Quantisation, Storage, Tensor, TypeRule};

use super::definition::{GraphDef, OperatorDef, QuantisationDef};
use super::element::Element;
use super::port::Port;

#[derive(Clone)]
pub struct Form {
    pub name: &'static str,
    /// The first is the plainest.
    pub elements: Vec<Element>,
    /// Those of every graph, each once.
    pub operators: Vec<&'static str>,
    /// The main graph, and then those that it calls.
    pub(super) graphs: Vec<FormGraph>,
}

#[derive(Clone, Default)]
pub(super) struct FormGraph {
    pub(super) tensors: Vec<Tensor>,
    pub(super) operators: Vec<OperatorDef>,
}

impl FormGraph {
    pub(super) fn place_of(&self, name: &str) -> Option<usize> {
        self.tensors.iter().position(|tensor| tensor.name == name)
    }

    /// Each tensor, with whether `constant: true` turns it from an input into a constant.
    fn with_parameters(&self) -> impl Iterator<Item = (&Tensor, bool)> {
        // Data stays an input. A graph that takes no data keeps its first parameter, so that it still has an input.
        let takes_data = self.tensors.iter().any(|tensor| tensor.is_input() && !tensor.is_parameter());
        let kept = if takes_data { None } else { self.tensors.iter().position(Tensor::is_input) };
        let places = self.tensors.iter().enumerate();
        places.map(move |(place, tensor)| (tensor, tensor.is_input() && tensor.is_parameter() && Some(place) != kept))
    }

    fn build(&self, element: Element, constant_parameters: bool) -> GraphDef {
        let mut graph = GraphDef { operators: self.operators.clone(), ..GraphDef::default() };
        for ((tensor, is_parameter), place) in self.with_parameters().zip(0..) {
            let is_made_constant = constant_parameters && is_parameter;
            graph.tensors.push(tensor.build(element, tensor.is_constant() || is_made_constant));
            if tensor.is_input() && !is_made_constant {
                graph.inputs.push(place);
            }
        }
        // What no later operator takes is an output of the graph.
        for operator in &self.operators {
            graph.outputs.retain(|output| !operator.inputs.contains(output));
            graph.outputs.extend(&operator.outputs);
        }
        graph
    }
}

impl Form {
    pub(super) fn main(&self) -> &FormGraph {
        &self.graphs[0]
    }

    /// The tensors of the main graph, by the names that an edit calls them.
    pub fn tensor_names(&self) -> Vec<&'static str> {
        self.main().tensors.iter().map(|tensor| tensor.name).collect()
    }

    /// The options that the operators of the main graph have, set or not, each name once.
    pub(super) fn options(&self) -> Vec<&'static OptionField> {
        let mut options: Vec<&OptionField> = Vec::new();
        for field in self.main().operators.iter().flat_map(OperatorDef::option_fields) {
            if options.iter().all(|earlier| earlier.name != field.name) {
                options.push(field);
            }
        }
        options
    }

    /// Whether a tensor keeps its values from one invoke to the next.
    pub(crate) fn has_state(&self) -> bool {
        self.graphs.iter().flat_map(|graph| &graph.tensors).any(|tensor| tensor.storage == Storage::State)
    }

    /// Whether it holds an operator that TFLite 2.14 lacks.
    pub fn is_newer_than_2_14(&self) -> bool {
        let mut operators = self.graphs.iter().flat_map(|graph| &graph.operators);
        operators.any(|used| Registry::TFLITE_2_14.versions(used.operator).is_none())
    }

    /// Whether `constant` makes another model of it.
    pub fn has_parameters(&self) -> bool {
        self.main().with_parameters().any(|(_, is_parameter)| is_parameter)
    }

    pub(super) fn ports(&self, element: Element, constant_parameters: bool) -> Vec<Port> {
        let tensors = self.main().with_parameters();
        let inputs =
            tensors.filter(|&(tensor, is_parameter)| tensor.is_input() && !(constant_parameters && is_parameter));
        inputs.map(|(tensor, _)| tensor.port(element)).collect()
    }

    /// The quantisation that its operator demands of its result, if it demands one.
    pub(super) fn demanded_quantisation(&self, element: Element) -> Option<QuantisationDef> {
        self.main().tensors.iter().find(|tensor| tensor.range.is_some())?.usual_quantisation(element)
    }

    pub(super) fn outputs(&self) -> usize {
        self.main().operators.last().map_or(0, |operator| operator.outputs.len())
    }

    pub(super) fn build(&self, element: Element, constant_parameters: bool) -> Vec<GraphDef> {
        let graphs = self.graphs.iter().enumerate();
        graphs.map(|(index, graph)| graph.build(element, constant_parameters && index == 0)).collect()
    }
}
