//! The inputs of a model.

use super::element::Element;

/// An input, as its model declares it.
#[derive(Clone, Debug)]
pub struct Port {
    pub element: Element,
    pub shape: Vec<i32>,
    /// The axes on which the model declares that it may be resized.
    pub dynamic_axes: Vec<usize>,
    /// Values that the model accepts, to be repeated. Never empty.
    pub usual: Vec<i64>,
    /// It holds axes, indices or sizes, and not data.
    pub is_parameter: bool,
    /// The work grows with its values.
    pub is_size: bool,
}

impl Port {
    /// The inputs of a user's model, of which only the shapes are known.
    pub fn of_shapes(shapes: &[Vec<i32>]) -> Vec<Port> {
        let port = |shape: &Vec<i32>| {
            let (element, shape) = (Element::Uint8, shape.clone());
            Port { element, shape, dynamic_axes: Vec::new(), usual: vec![0], is_parameter: false, is_size: false }
        };
        shapes.iter().take(256).map(port).collect()
    }

    /// The same, where each input's `shape_signature` is known too. It has -1 on a dynamic axis.
    pub fn of_signatures(shapes: &[Vec<i32>], signatures: &[Vec<i32>]) -> Vec<Port> {
        let mut ports = Port::of_shapes(shapes);
        for (port, signature) in ports.iter_mut().zip(signatures) {
            port.dynamic_axes = (0..port.shape.len()).filter(|&axis| signature.get(axis) == Some(&-1)).collect();
        }
        ports
    }

    /// Whether the model declares this shape: its own, but for positive sizes on its dynamic axes.
    pub fn is_declared(&self, shape: &[i32]) -> bool {
        let fits =
            |axis: usize| shape[axis] == self.shape[axis] || (shape[axis] > 0 && self.dynamic_axes.contains(&axis));
        shape.len() == self.shape.len() && (0..shape.len()).all(fits)
    }

    /// The values that an invoke with this list writes.
    pub fn given<'a>(&'a self, list: &'a [i64]) -> &'a [i64] {
        if list.is_empty() { &self.usual } else { list }
    }
}
