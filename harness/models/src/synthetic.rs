//! The models whose outputs can be checked.

use serde::{Deserialize, Serialize};

use super::element::Element;
use super::file;
use super::graphs::{self, Graph};
use super::port::Port;
use crate::{is_default, limits};

/// A model with known arithmetic and one signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Synthetic {
    pub graph: Graph,
    pub element: Element,
    /// Of each input.
    pub shape: Vec<i32>,
    /// Declares every dimension of its inputs as dynamic, but for a convolution's channels.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dynamic: bool,
    /// Of the inputs and then the outputs. One that is empty or left out is `input0`, `output0` and so on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names: Vec<String>,
}

impl Synthetic {
    pub fn new(graph: Graph, element: Element, shape: Vec<i32>) -> Self {
        Synthetic { graph, element, shape, dynamic: false, names: Vec::new() }
    }

    /// The model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut graph = graphs::build(self.graph, self.element, &self.shape);
        if self.dynamic {
            graph.declare(&self.ports());
        }
        file::write(&[graph], &self.names)
    }

    pub(crate) fn ports(&self) -> Vec<Port> {
        let mut ports = Port::of_shapes(&vec![self.shape.clone(); self.graph.arity().0.into()]);
        for port in &mut ports {
            port.element = self.element;
            port.usual = self.element.pattern_values(0).collect();
            if self.dynamic {
                port.dynamic_axes = self.graph.dynamic_axes(self.shape.len());
            }
        }
        ports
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
