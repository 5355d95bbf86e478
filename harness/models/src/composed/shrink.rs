//! The models that are one change simpler than a given one. Every change goes one way, so shrinking ends.

use super::build::{Builder, Mode};
use super::operation::Operation;
use super::options::{Activation, Range, Weights, Window};
use super::{Composed, Input, Node};
use crate::element::Element;

impl Composed {
    /// Valid models, the boldest first. An input keeps its name, and a new one has that of the tensor which it replaces.
    pub fn simpler(&self) -> Vec<Composed> {
        let size =
            |model: &Composed| (model.operator_count(), model.signatures().flatten().count(), model.inputs.len());
        let mut found = [self.with_fewer_outputs(), self.with_fewer_operators(), vec![self.clone()]].concat();
        found.iter_mut().for_each(Composed::drop_unused);
        found.retain(|model| size(model) < size(self));
        found.sort_by_key(size);
        found.extend(self.with_plainer_inputs());
        for (place, node) in self.operators.iter().enumerate() {
            found.extend(node.plainer().into_iter().map(|node| self.with_node(place, node)));
        }
        found.retain(|model| model != self && model.validate().is_ok());
        found
    }

    /// The same without dynamic axes, for a case that resizes nothing.
    pub fn fixed(&self) -> Composed {
        let mut model = self.clone();
        model.inputs.iter_mut().for_each(|input| input.dynamic_axes.clear());
        model
    }

    pub fn input_names(&self) -> Vec<&str> {
        self.inputs.iter().map(|input| &input.name[..]).collect()
    }

    /// The shape of a named tensor when the inputs have these. Absent if an operator before it does not fit them.
    pub fn shape_at(&self, name: &str, shapes: &[&[i32]]) -> Option<Vec<i32>> {
        let mut builder = Builder::new(Mode::Resized);
        // A misfit after that tensor does not matter.
        let _ = builder.add_resized(self, shapes, &[]);
        builder.find(name).ok().map(|value| value.shape())
    }

    fn with_node(&self, place: usize, node: Node) -> Composed {
        let mut model = self.clone();
        model.operators[place] = node;
        model
    }

    fn with_fewer_outputs(&self) -> Vec<Composed> {
        let only = |outputs: Vec<String>| Composed { outputs, other_signatures: Vec::new(), ..self.clone() };
        let mut found: Vec<Composed> = self.results().map(|result| only(vec![result.clone()])).collect();
        found.extend(self.signatures().cloned().map(only));
        for signature in 0..self.other_signatures.len() {
            let mut model = self.clone();
            model.other_signatures.remove(signature);
            found.push(model);
        }
        for output in 0..self.outputs.len() {
            let mut model = self.clone();
            model.outputs.remove(output);
            found.push(model);
        }
        found
    }

    fn with_fewer_operators(&self) -> Vec<Composed> {
        let mut builder = Builder::new(Mode::Check);
        builder.add_all(self).expect("the model of a valid case fits together");
        let mut found = Vec::new();
        for (place, node) in self.operators.iter().enumerate() {
            // Its results become inputs.
            let mut cut = self.without(place, None);
            let results = builder.named.iter().filter(|(name, _)| node.gives.contains(name));
            cut.inputs.extend(results.map(|(name, value)| Input::like(name.clone(), value.kind, &value.dims)));
            found.push(cut);
            found.extend(node.takes.iter().map(|operand| self.without(place, Some(operand))));
            for does in node.does.with_fewer_nested() {
                let takes = if does.nested().count() > 0 {
                    node.takes.clone()
                } else {
                    vec![node.takes[0].clone(); does.operand_count()]
                };
                found.push(self.with_node(place, Node { takes, does, ..node.clone() }));
            }
        }
        found
    }

    /// Takes an operator out. What took its first result takes `instead`, if that is given.
    fn without(&self, place: usize, instead: Option<&String>) -> Composed {
        let mut model = self.clone();
        let gone = model.operators.remove(place).gives;
        if let Some(instead) = instead {
            model.operators = model.operators.iter().map(|node| node.taking(instead, &gone[0])).collect();
        }
        let instead = instead.filter(|&name| self.results().any(|result| result == name));
        for outputs in [&mut model.outputs].into_iter().chain(&mut model.other_signatures) {
            let new = instead.filter(|&name| outputs.contains(&gone[0]) && !outputs.contains(name));
            outputs.retain(|name| !gone.contains(name));
            outputs.extend(new.cloned());
        }
        model.other_signatures.retain(|outputs| !outputs.is_empty());
        model
    }

    fn with_plainer_inputs(&self) -> Vec<Composed> {
        let mut found = Vec::new();
        for (place, input) in self.inputs.iter().enumerate() {
            let with = |input: Input| {
                let mut model = self.clone();
                model.inputs[place] = input;
                model
            };
            found.push(self.with_element(input.element, Element::Float32));
            found.push(with(Input { range: Range::Usual, ..input.clone() }));
            for (axis, &size) in input.shape.iter().enumerate() {
                for smaller in [1, size / 2].into_iter().filter(|smaller| (1..size).contains(smaller)) {
                    let mut alone = input.clone();
                    alone.shape[axis] = smaller;
                    found.extend([self.with_size(size, smaller), with(alone)]);
                }
            }
        }
        found
    }
}

impl Node {
    fn plainer(&self) -> Vec<Node> {
        let mut found = vec![Node { range: Range::Usual, ..self.clone() }];
        if self.takes.len() > self.does.operand_count() {
            found.push(Node { takes: self.takes[..self.takes.len() - 1].to_vec(), ..self.clone() });
        }
        found.extend(self.does.plainer().into_iter().map(|does| Node { does, ..self.clone() }));
        found
    }
}

impl Operation {
    /// Each operation of its branches or its body in its place, and itself with one of those left out.
    fn with_fewer_nested(&self) -> Vec<Operation> {
        let shorter = |chain: &[Operation]| -> Vec<Vec<Operation>> {
            let places = (0..chain.len()).filter(|_| chain.len() > 1);
            places.map(|place| [&chain[..place], &chain[place + 1..]].concat()).collect()
        };
        let mut found: Vec<Operation> = self.nested().cloned().collect();
        match self {
            Operation::If { then, otherwise } => {
                found
                    .extend(shorter(then).into_iter().map(|then| Operation::If { then, otherwise: otherwise.clone() }));
                found.extend(
                    shorter(otherwise).into_iter().map(|otherwise| Operation::If { then: then.clone(), otherwise }),
                );
            }
            &Operation::While { rounds, ref body } => {
                found.extend(shorter(body).into_iter().map(|body| Operation::While { rounds, body }));
            }
            _ => {}
        }
        found
    }

    /// Itself with one option at its plainest. That may be no change.
    fn plainer(&self) -> Vec<Operation> {
        use Operation::*;
        let changes: [fn(&mut Operation); 7] = [
            |it| it.weights_mut().into_iter().for_each(|weights| *weights = Weights::Plain),
            |it| it.activation_mut().into_iter().for_each(|activation| *activation = Activation::Linear),
            |it| it.window_mut().into_iter().for_each(|window| window.size = [1, 1]),
            |it| it.window_mut().into_iter().for_each(|window| window.stride = [1, 1]),
            |it| it.window_mut().into_iter().for_each(|window| window.dilation = [1, 1]),
            |it| match it {
                Conv2D { filters, groups, .. } => *filters = *groups,
                DepthwiseConv2D { multiplier: count, .. }
                | TransposeConv { filters: count, .. }
                | FullyConnected { units: count, .. }
                | BatchMatMulByWeights { columns: count, .. }
                | Lstm { units: count, .. }
                | Embedding { depth: count, .. }
                | While { rounds: count, .. } => *count = 1,
                _ => {}
            },
            |it| match it {
                Conv2D { groups, .. } => *groups = 1,
                Binary { swapped, .. } => *swapped = false,
                _ => {}
            },
        ];
        let changed = |change: fn(&mut Operation)| {
            let mut operation = self.clone();
            change(&mut operation);
            operation
        };
        changes.map(changed).into()
    }

    fn activation_mut(&mut self) -> Option<&mut Activation> {
        match self {
            Operation::Binary { activation, .. }
            | Operation::Conv2D { activation, .. }
            | Operation::DepthwiseConv2D { activation, .. }
            | Operation::Pool { activation, .. }
            | Operation::FullyConnected { activation, .. } => Some(activation),
            _ => None,
        }
    }

    fn window_mut(&mut self) -> Option<&mut Window> {
        match self {
            Operation::Conv2D { window, .. }
            | Operation::DepthwiseConv2D { window, .. }
            | Operation::TransposeConv { window, .. }
            | Operation::Pool { window, .. } => Some(window),
            _ => None,
        }
    }
}
