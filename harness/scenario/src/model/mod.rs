//! The model of a case: a user's file, a graph with known arithmetic, or a form of the operator table.

mod arithmetic;
mod element;
mod flatbuffer;
mod forms;
mod graphs;
mod variant;

use arbitrary::Arbitrary;
use serde::{Deserialize, Serialize};

pub use arithmetic::TensorValues;
pub use element::Element;
pub use forms::{Form, forms};
pub(crate) use variant::Variant;

use crate::{Facts, FileRef, Step, TensorFacts, is_default, limits};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Model {
    Synthetic(Synthetic),
    Operator(OperatorModel),
    File(FileRef),
}

/// A form of the operator table. Its outputs are not checked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OperatorModel {
    /// Its name, or that of a variant of it.
    pub form: String,
    pub element: Element,
    /// Stores its axes, indices and sizes in the model, where they are otherwise inputs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub constant: bool,
}

impl OperatorModel {
    /// Only for a model of a valid case.
    pub fn form(&self) -> &'static Form {
        forms::find(self.form.split(' ').next().unwrap_or_default()).expect("a valid case names a form of the table")
    }

    pub(crate) fn variant(&self) -> Variant {
        Variant::read(&self.form).expect("a valid case names a form of the table")
    }

    /// The same model with one edit fewer, in every way.
    pub fn less_varied(&self) -> Vec<OperatorModel> {
        let without = |index| {
            let mut variant = self.variant();
            variant.edits.remove(index);
            OperatorModel { form: variant.name(), ..self.clone() }
        };
        let all = (0..self.variant().edits.len()).map(without);
        all.filter(|model| model.variant().validate().is_ok()).collect()
    }

    fn to_bytes(&self) -> Vec<u8> {
        let variant = self.variant();
        let mut graphs = variant.form().build(self);
        variant.edits.iter().for_each(|edit| edit.change_operator(&mut graphs[0]));
        flatbuffer::write(&graphs, &[])
    }
}

/// An input, as its model declares it.
#[derive(Clone, Debug)]
pub struct Port {
    /// Its place among the inputs, if none were made constant.
    pub(crate) operand: u8,
    pub element: Element,
    pub shape: Vec<i32>,
    /// Values that the model accepts, to be repeated. Never empty.
    pub(crate) usual: Vec<i64>,
    /// It holds axes, indices or sizes, and not data.
    pub(crate) is_parameter: bool,
    /// The work grows with its values.
    pub(crate) is_size: bool,
}

impl Port {
    /// The inputs of a user's model, of which only the shapes are known.
    pub fn of_shapes(shapes: &[Vec<i32>]) -> Vec<Port> {
        let port = |(shape, operand): (&Vec<i32>, u8)| {
            let (element, shape) = (Element::Uint8, shape.clone());
            Port { operand, element, shape, usual: vec![0], is_parameter: false, is_size: false }
        };
        shapes.iter().zip(0..=u8::MAX).map(port).collect()
    }

    /// The values that an invoke with this list writes.
    pub(crate) fn given<'a>(&'a self, list: &'a [i64]) -> &'a [i64] {
        if list.is_empty() { &self.usual } else { list }
    }
}

impl Step {
    /// The bytes that an invoke writes over and over into an input. A type that is not known here gets zeros.
    pub fn input_bytes(&self, ports: &[Port], input: usize, tensor: &TensorFacts) -> Vec<u8> {
        let values = ports.get(input).map_or(self.values(input), |port| port.given(self.values(input)));
        tensor.element.filter(|_| !values.is_empty()).map_or(vec![0], |it| it.encode(values.iter().copied()))
    }
}

impl Model {
    /// The file of a model that is not the user's.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        match self {
            Model::Synthetic(model) => Some(model.to_bytes()),
            Model::Operator(model) => Some(model.to_bytes()),
            Model::File(_) => None,
        }
    }

    /// A user's file or a variant. The tests run every other model.
    pub fn may_be_invalid(&self) -> bool {
        match self {
            Model::Synthetic(_) => false,
            Model::Operator(model) => model.form.contains(' '),
            Model::File(_) => true,
        }
    }

    pub fn element(&self) -> Option<Element> {
        match self {
            Model::Synthetic(Synthetic { element, .. }) | Model::Operator(OperatorModel { element, .. }) => {
                Some(*element)
            }
            Model::File(_) => None,
        }
    }

    /// Empty for a user's file.
    pub fn ports(&self) -> Vec<Port> {
        match self {
            Model::Synthetic(model) => {
                let (element, ports) =
                    (model.element, Port::of_shapes(&vec![model.shape.clone(); model.graph.arity().0.into()]));
                ports
                    .into_iter()
                    .map(|port| Port { element, usual: element.pattern_values(0).collect(), ..port })
                    .collect()
            }
            Model::Operator(model) => model.variant().form().ports(model),
            Model::File(_) => Vec::new(),
        }
    }

    /// How many outputs a model has that is not the user's.
    pub(crate) fn outputs(&self) -> u8 {
        match self {
            Model::Synthetic(model) => model.graph.arity().1,
            Model::Operator(model) => model.form().outputs() as u8,
            Model::File(_) => 0,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        match self {
            Model::Synthetic(model) => model.validate(),
            Model::Operator(OperatorModel { form, element, .. }) => match Variant::read(form)? {
                variant if variant.base.elements.contains(element) => variant.validate(),
                variant => Err(format!("the form {} does not take {element}", variant.base.name)),
            },
            Model::File(_) => Ok(()),
        }
    }

    /// The element type that a buffer's pattern is written in, given the facts of the step that makes it.
    pub fn pattern_element(&self, facts: &Facts) -> Element {
        match self {
            Model::Synthetic(model) => model.element,
            _ => facts.tensor.as_ref().and_then(|tensor| tensor.element).unwrap_or(Element::Uint8),
        }
    }
}

/// A model with known arithmetic and one signature. Every dimension may be resized.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Synthetic {
    pub graph: Graph,
    pub element: Element,
    /// Of each input.
    pub shape: Vec<i32>,
    /// Of the inputs and then the outputs. One that is empty or left out is `input0`, `output0` and so on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names: Vec<String>,
}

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
    pub(crate) fn rank(self) -> Option<usize> {
        match self {
            Graph::Unique => Some(1),
            Graph::Conv => Some(4),
            Graph::Constant => Some(0),
            Graph::Increment | Graph::SumAndMax => None,
        }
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

impl Synthetic {
    pub fn new(graph: Graph, element: Element, shape: Vec<i32>) -> Self {
        Synthetic { graph, element, shape, names: Vec::new() }
    }

    /// The model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        flatbuffer::write(&[graphs::build(self)], &self.names)
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let elements = self.shape.iter().fold(1u64, |count, &size| count.saturating_mul(size.unsigned_abs().into()));
        if let Some(rank) = self.graph.rank().filter(|&rank| rank != self.shape.len()) {
            Err(format!("this graph needs a shape of {rank} dimensions"))
        } else if !Element::BASIC.contains(&self.element) {
            Err("this graph takes float32, int32, uint8 or int8".into())
        } else if self.shape.len() > 4 {
            Err("a shape has at most 4 dimensions; a Resize step can go further".into())
        } else if self.shape.iter().any(|&size| size < 1) {
            Err("every dimension must be at least 1; a Resize step can go lower".into())
        } else if elements > limits::MODEL_ELEMENTS {
            Err(format!("the shape has more than the limit of {} elements", limits::MODEL_ELEMENTS))
        } else if self.names.iter().any(|name| name.len() > limits::NAME_BYTES || name.contains('\0')) {
            Err(format!("a name has at most {} bytes, and no NUL", limits::NAME_BYTES))
        } else if self.graph == Graph::Conv && self.element == Element::Int32 {
            Err("TFLite has no int32 convolution".into())
        } else if self.graph == Graph::Conv && self.shape[3] > limits::CONV_CHANNELS {
            Err(format!("a convolution has at most {} channels", limits::CONV_CHANNELS))
        } else {
            Ok(())
        }
    }
}
