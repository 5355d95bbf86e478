//! Simpler composed models, each with the steps made to suit its inputs.

use std::collections::HashMap;

use case::{Case, Handle, Size, Step, Tensor, any_of};
use models::{Composed, Model, Port};

pub(super) fn candidates(case: &Case, model: &Composed) -> Vec<Case> {
    let on_simpler = |simpler: Composed| {
        let mut change = Change::between(model, &simpler);
        let steps = case.steps.iter().flat_map(|step| change.follow(step)).collect();
        let mut case = case.clone();
        (case.model, case.steps) = (Model::Composed(simpler), steps);
        case
    };
    model.simpler().into_iter().map(on_simpler).collect()
}

/// Follows the steps of a case from one model to another.
struct Change<'a> {
    old: &'a Composed,
    old_ports: Vec<Port>,
    new_ports: Vec<Port>,
    /// For each input of the new model: its name, and its place in the old one unless an operator gave it there.
    inputs: Vec<(String, Option<usize>)>,
    last_signature: u8,
    /// The shapes that each session has given the old model's inputs so far.
    shapes: HashMap<Handle, Vec<Vec<i32>>>,
}

impl<'a> Change<'a> {
    fn between(old: &'a Composed, new: &Composed) -> Self {
        let origin = |name: &str| (name.to_owned(), old.input_names().iter().position(|other| *other == name));
        Change {
            old,
            old_ports: old.ports(),
            new_ports: new.ports(),
            inputs: new.input_names().into_iter().map(origin).collect(),
            last_signature: new.signatures().count() as u8 - 1,
            shapes: HashMap::new(),
        }
    }

    /// The steps that stand for one.
    fn follow(&mut self, step: &Step) -> Vec<Step> {
        let mut step = step.clone();
        match &mut step {
            Step::Resize { on, input, shape } if usize::from(*input) < self.old_ports.len() => {
                return self.resizes(*on, usize::from(*input), shape);
            }
            Step::Invoke { with: Some(lists), .. } => {
                let list = |(_, old): &(String, Option<usize>)| old.and_then(|old| lists.get(old).cloned());
                *lists = self.inputs.iter().map(|input| list(input).unwrap_or_default()).collect();
                while lists.pop_if(|last| last.is_empty()).is_some() {}
            }
            Step::OpenRunner { signature, .. } => *signature = self.last_signature.min(*signature),
            Step::CopyIn { input, .. }
            | Step::TakeView { tensor: Tensor::Input(input), .. }
            | Step::WrapBuffer { tensor: Tensor::Input(input), .. }
            | Step::DestroyTensorBuffer { tensor: Tensor::Input(input), .. } => self.renumber(input),
            Step::MakeBuffer { size, capacity, .. } => {
                for size in [size].into_iter().chain(capacity) {
                    if let Size::Exact(_, tensor) | Size::Plus(_, tensor, _) | Size::Minus(_, tensor, _) = size
                        && let Tensor::Input(input) = tensor
                    {
                        self.renumber(input);
                    }
                }
            }
            Step::Race { left, right, .. } => {
                for side in [left, right] {
                    *side = side.iter().flat_map(|call| self.follow(call)).collect();
                }
            }
            any_of! {
                MapModel | TruncateModel | UnmapModel | CreateInterpreter | Resize | Allocate | Invoke | Compare
                | Cancel | Delete | MakeArray | ReleaseBuffer | CopyOut | TakeView | ReadView | WriteView | WrapBuffer
                | DestroyTensorBuffer | DestroyEnvironment
            } => {}
        }
        vec![step]
    }

    /// The first input stands in for one that has gone.
    fn renumber(&self, input: &mut u8) {
        *input = self.inputs.iter().position(|(_, old)| *old == Some(usize::from(*input))).unwrap_or(0) as u8;
    }

    /// Resizes the input if it is still there, and each new input to the shape that its tensor would now have had.
    fn resizes(&mut self, on: Handle, resized: usize, to: &[i32]) -> Vec<Step> {
        let shapes =
            self.shapes.entry(on).or_insert_with(|| self.old_ports.iter().map(|it| it.shape.clone()).collect());
        let before = shapes.clone();
        shapes[resized] = to.to_vec();
        let shape_at =
            |name, shapes: &[Vec<i32>]| self.old.shape_at(name, &shapes.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let mut steps = Vec::new();
        for (((name, old), port), input) in self.inputs.iter().zip(&self.new_ports).zip(0..) {
            let shape = match *old {
                Some(old) => (old == resized).then(|| following(to, &self.old_ports[old].shape, &port.shape)),
                None => shape_at(name, shapes).filter(|now| Some(now) != shape_at(name, &before).as_ref()),
            };
            steps.extend(shape.map(|shape| Step::Resize { on, input, shape }));
        }
        steps
    }
}

/// A size that a resize left as the model had it follows the model to its new one.
fn following(shape: &[i32], old_own: &[i32], new_own: &[i32]) -> Vec<i32> {
    let is_own = |axis: usize| shape.len() == old_own.len() && shape[axis] == old_own[axis];
    (0..shape.len()).map(|axis| if is_own(axis) { new_own[axis] } else { shape[axis] }).collect()
}
