//! The inputs of a model.

use super::element::Element;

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
