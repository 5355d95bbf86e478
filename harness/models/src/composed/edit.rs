//! Turns a model into a similar one, for the fuzzer's mutator.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::build::{Builder, Mode};
use super::draw::{Draft, ELEMENTS, MOST_OWN_WORK, SIZES};
use super::propose::pick;
use super::{Composed, Input, Node};
use crate::element::Element;

/// How many edits are tried before the model is left as it is.
const ATTEMPTS: usize = 8;

impl Composed {
    /// A valid model that differs a little, and mostly has the same inputs. The same seed gives the same model.
    pub fn edited(&self, seed: u64) -> Composed {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let mut edit = || match rng.random_range(0..8) {
            0..=1 => self.with_other_inputs(rng),
            _ => self.with_other_operator(rng),
        };
        (0..ATTEMPTS).find_map(|_| edit().filter(|edited| edited != self)).unwrap_or_else(|| self.clone())
    }

    /// Changes a size, a type or a dynamic axis, in every input that has it.
    fn with_other_inputs(&self, rng: &mut SmallRng) -> Option<Composed> {
        let chosen = pick(rng, &self.inputs);
        let axis = rng.random_range(0..chosen.shape.len().max(1));
        let model = match (rng.random_range(0..4), chosen.shape.get(axis)) {
            (0..=1, Some(&size)) => self.with_size(size, pick(rng, &SIZES)),
            (2, Some(&size)) => self.with_dynamic(size, !chosen.dynamic_axes.contains(&axis)),
            _ => self.with_element(chosen.element, pick(rng, &ELEMENTS)),
        };
        let mut builder = Builder::new(Mode::Check);
        (builder.add_all(&model).is_ok() && builder.work() <= MOST_OWN_WORK).then_some(model)
    }

    /// Adds, replaces or removes one operator. The later ones stay if they still fit.
    fn with_other_operator(&self, rng: &mut SmallRng) -> Option<Composed> {
        #[derive(Clone, PartialEq)]
        enum Change {
            Append,
            InsertAfter,
            Replace,
            Remove,
        }
        use Change::*;
        let change = pick(rng, &[Append, InsertAfter, InsertAfter, Replace, Replace, Replace, Remove]);
        let (before, after) = self.operators.split_at(rng.random_range(0..self.operators.len()));
        let (chosen, after) = after.split_first()?;
        let mut draft = Draft::with_inputs(self.inputs.clone(), rng);
        draft.reserved = self.results().cloned().collect();
        for node in before.iter().chain(matches!(change, Append | InsertAfter).then_some(chosen)) {
            draft.keep(node);
        }
        let old = &chosen.gives[0];
        let new = match change {
            Append => old.clone(),
            InsertAfter => draft.grow_from(old)?,
            Replace => draft.grow_from(chosen.takes.first()?)?,
            Remove => chosen.takes.first()?.clone(),
        };
        for node in after {
            draft.keep(&node.taking(&new, old));
        }
        if change == Append {
            draft.grow();
        }
        draft.finish()
    }

    /// The same model with every dynamic axis that its operators allow. Absent if it has them all.
    pub(crate) fn declaring_dynamic(&self) -> Option<Composed> {
        let mut model = self.clone();
        for (place, input) in self.inputs.iter().enumerate() {
            for (axis, &size) in input.shape.iter().enumerate() {
                if model.inputs[place].dynamic_axes.contains(&axis) {
                    continue;
                }
                let mut alone = model.clone();
                alone.inputs[place].dynamic_axes.push(axis);
                alone.inputs[place].dynamic_axes.sort_unstable();
                // Inputs that have to agree on a size can only declare it together.
                let declaring = [alone, model.with_dynamic(size, true)].into_iter().find(|it| it.validate().is_ok());
                model = declaring.unwrap_or(model);
            }
        }
        (model != *self).then_some(model)
    }
}

impl Node {
    /// The same, with one tensor in place of another.
    pub(super) fn taking(&self, new: &String, old: &String) -> Node {
        Node {
            takes: self.takes.iter().map(|name| if name == old { new } else { name }.clone()).collect(),
            ..self.clone()
        }
    }
}

/// These need not give a valid model.
impl Composed {
    pub(super) fn with_size(&self, old: i32, new: i32) -> Composed {
        let mut model = self.clone();
        for size in model.inputs.iter_mut().flat_map(|input| &mut input.shape).filter(|size| **size == old) {
            *size = new;
        }
        model
    }

    pub(super) fn with_element(&self, old: Element, new: Element) -> Composed {
        let mut model = self.clone();
        for input in model.inputs.iter_mut().filter(|input| input.element == old) {
            input.element = new;
        }
        model
    }

    /// Makes every axis of this size dynamic, or fixed.
    pub(super) fn with_dynamic(&self, size: i32, is_dynamic: bool) -> Composed {
        let mut model = self.clone();
        for Input { shape, dynamic_axes, .. } in &mut model.inputs {
            let keeps = |axis: &usize| if shape[*axis] == size { is_dynamic } else { dynamic_axes.contains(axis) };
            *dynamic_axes = (0..shape.len()).filter(keeps).collect();
        }
        model
    }
}
