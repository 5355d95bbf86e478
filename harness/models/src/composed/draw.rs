//! Draws a model, one operator at a time. Each is tried on the tensors so far, and kept if it fits them.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use schema::BuiltinOperator;

use super::build::{Builder, Mode};
use super::operation::Operation;
use super::options::{Activation, Builtin, Range};
use super::propose::{self, pick};
use super::value::{Dim, Fit, Kind, Misfit, Value, need};
use super::{Composed, Input, MOST_PORTS, Node};
use crate::element::Element;
use crate::limits;

/// How often an operator is drawn for one place. About one in two fits.
const ATTEMPTS: usize = 40;
const MOST_INPUTS: usize = 5;
const MOST_INPUT_ELEMENTS: i32 = 1024;
/// A model's work at its own shapes leaves room to resize it.
pub(super) const MOST_OWN_WORK: u64 = limits::FUZZ_COMPOSED_WORK / 8;
pub(super) const SIZES: [i32; 16] = [1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8, 9, 16, 17];
pub(super) const ELEMENTS: [Element; 12] = {
    use Element::*;
    [Float32, Float32, Float32, Float32, Float32, Float32, Int8, Int8, Int8, Uint8, Int16, Int32]
};
const RANGES: [Range; 4] = [Range::Usual, Range::Narrow, Range::Wide, Range::Positive];

impl Composed {
    /// A valid model of 2 to 10 operators. The same seed gives the same model.
    pub fn draw(seed: u64) -> Composed {
        let rng = &mut SmallRng::seed_from_u64(seed);
        loop {
            let count = pick(rng, &[2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10]);
            let mut draft = Draft::with_inputs(vec![first_input(rng)], rng);
            for _ in 0..count {
                if draft.model.operator_count() < count {
                    draft.grow();
                }
            }
            if let Some(model) = draft.finish() {
                return model;
            }
        }
    }

    /// One or two operators, and then the greatest of their values. As with a classifier that pools a whole image,
    /// larger inputs make only the tensors inside it larger.
    pub fn draw_pooled(seed: u64) -> Composed {
        let rng = &mut SmallRng::seed_from_u64(seed);
        loop {
            let count = rng.random_range(1..=2);
            let mut draft = Draft::with_inputs(vec![first_input(rng)], rng);
            (0..count).for_each(|_| draft.grow());
            if let Some(model) = draft.attempt(Draft::pool).then(|| draft.finish()).flatten() {
                return model;
            }
        }
    }
}

/// An image, a sequence, a batch of vectors or a video, as apps have them.
fn first_input(rng: &mut SmallRng) -> Input {
    let rank = pick(rng, &[1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 5]);
    let mut shape: Vec<i32> = (0..rank).map(|_| pick(rng, &SIZES)).collect();
    if rank > 1 {
        shape[0] = pick(rng, &[1, 1, 1, 1, 2, 4]);
    }
    while shape.iter().product::<i32>() > MOST_INPUT_ELEMENTS {
        let axis = rng.random_range(0..rank);
        shape[axis] = (shape[axis] + 1) / 2;
    }
    let is_fixed = rng.random_ratio(1, 4);
    // The weights of most layers fix the last axis.
    let chances_in_six = |axis: usize| if axis + 1 == rank && rank > 1 { 1 } else { 4 };
    let dynamic_axes = (0..rank).filter(|&axis| !is_fixed && rng.random_ratio(chances_in_six(axis), 6)).collect();
    let element = pick(rng, &ELEMENTS);
    Input { name: "a".into(), element, shape, dynamic_axes, range: range_for(element, rng) }
}

fn range_for(element: Element, rng: &mut SmallRng) -> Range {
    if element.is_quantised() && rng.random_ratio(1, 3) { pick(rng, &RANGES) } else { Range::Usual }
}

/// A model in the making, which has no outputs yet.
pub(super) struct Draft<'a> {
    model: Composed,
    builder: Builder,
    rng: &'a mut SmallRng,
    /// Names that are kept for tensors yet to come.
    pub(super) reserved: Vec<String>,
}

impl<'a> Draft<'a> {
    /// The inputs must be valid.
    pub(super) fn with_inputs(inputs: Vec<Input>, rng: &'a mut SmallRng) -> Self {
        let mut builder = Builder::new(Mode::Check);
        for input in &inputs {
            builder.add_input(input).expect("these inputs are valid");
        }
        let model = Composed { inputs, operators: Vec::new(), outputs: Vec::new(), other_signatures: Vec::new() };
        Draft { model, builder, rng, reserved: Vec::new() }
    }

    /// Makes a change, and takes it back unless all of it fits.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Fit<()>) -> bool {
        let (inputs, operators) = (self.model.inputs.len(), self.model.operators.len());
        let (names, work) = (self.builder.named.len(), self.builder.work());
        let fits = change(self).is_ok()
            && self.builder.work() <= MOST_OWN_WORK
            && self.model.operator_count() <= *limits::FUZZ_OPERATORS.end();
        if !fits {
            self.model.inputs.truncate(inputs);
            self.model.operators.truncate(operators);
            self.builder.undo_to(names, work);
        }
        fits
    }

    /// Adds an operator of another model, if it fits.
    pub(super) fn keep(&mut self, node: &Node) -> bool {
        self.attempt(|draft| {
            draft.builder.add_node(node)?;
            draft.model.operators.push(node.clone());
            Ok(())
        })
    }

    /// Adds an operator, mostly to the newest tensor.
    pub(super) fn grow(&mut self) {
        for _ in 0..ATTEMPTS {
            let newest = self.model.operators.last().filter(|_| self.rng.random_ratio(2, 3));
            let name = match newest {
                Some(node) => pick(self.rng, &node.gives),
                None => self.builder.named[self.rng.random_range(0..self.builder.named.len())].0.clone(),
            };
            if self.attempt(|draft| draft.add_to(&name)) {
                return;
            }
        }
    }

    /// Adds an operator to this tensor, and gives the name of its result.
    pub(super) fn grow_from(&mut self, name: &str) -> Option<String> {
        let is_added = (0..ATTEMPTS).any(|_| self.attempt(|draft| draft.add_to(name)));
        self.model.operators.last().filter(|_| is_added).map(|node| node.gives[0].clone())
    }

    /// Reduces the newest tensor over all its axes.
    fn pool(&mut self) -> Fit<()> {
        let newest = self.model.results().last().ok_or(Misfit::Needs("an operator"))?.clone();
        let axes = (0..self.builder.find(&newest)?.rank() as i8).collect();
        let greatest = Operation::Reduce { operator: Builtin(BuiltinOperator::REDUCE_MAX), axes, keep_dims: false };
        self.add(greatest, vec![newest], Range::Usual).map(drop)
    }

    fn add_to(&mut self, name: &str) -> Fit<()> {
        let first = self.builder.find(name)?.clone();
        let operation = propose::operation(self.rng, &first);
        if let Operation::ReadVariable(variable) = &operation {
            // As a streaming model keeps its state: it reads it, adds to it, and often stores the sum.
            let (operator, activation) = (Builtin(BuiltinOperator::ADD), Activation::Linear);
            let state = self.add(operation.clone(), Vec::new(), Range::Usual)?;
            let add = Operation::Binary { operator, constant: None, swapped: false, activation };
            let sum = self.add(add, vec![name.into(), state], Range::Usual)?;
            if self.rng.random_ratio(3, 4) {
                self.add(Operation::AssignVariable(variable.clone()), vec![sum], Range::Usual)?;
            }
            return Ok(());
        }
        let more = if operation.joins_any_number() { pick(self.rng, &[0, 0, 0, 1, 2, 4]) } else { 0 };
        let mut takes = vec![name.to_owned()];
        for place in 1..operation.operand_count() + more {
            takes.push(self.further_operand(&operation, &first, place)?);
        }
        let element = if let Operation::Quantize { to } = operation { to } else { first.element() };
        let range = range_for(element, self.rng);
        self.add(operation, takes, range).map(drop)
    }

    /// Gives the name of its first result.
    fn add(&mut self, does: Operation, takes: Vec<String>, range: Range) -> Fit<String> {
        let mut node = Node { takes, does, gives: Vec::new(), range };
        for result in self.builder.results_of(&node)? {
            let name = self.free_name((1..).map(|number| format!("t{number}")))?;
            self.builder.name(&name, result)?;
            node.gives.push(name);
        }
        let first = node.gives[0].clone();
        self.model.operators.push(node);
        Ok(first)
    }

    fn free_name(&self, mut names: impl Iterator<Item = String>) -> Fit<String> {
        let is_free = |name: &String| self.builder.find(name).is_err() && !self.reserved.contains(name);
        names.find(is_free).ok_or(Misfit::Needs("a free name"))
    }

    /// A tensor for a later place among an operation's operands: one that the model has, or else a new input.
    fn further_operand(&mut self, operation: &Operation, first: &Value, place: usize) -> Fit<String> {
        let (kind, dims) = self.wanted_operand(operation, first, place);
        let may_serve = |other: &Value| match operation {
            Operation::ReshapeLike => other.count() == first.count(),
            _ => other.element() == kind.element && other.rank() <= dims.len() && other.dims.last() == dims.last(),
        };
        let known: Vec<&String> =
            self.builder.named.iter().filter(|(_, it)| may_serve(it)).map(|(name, _)| name).collect();
        // Often the only one is the first operand itself.
        if !known.is_empty() && self.rng.random_ratio(if known.len() == 1 { 2 } else { 5 }, 6) {
            return Ok(pick(self.rng, &known).clone());
        }
        need(self.model.inputs.len() < MOST_INPUTS, "fewer inputs")?;
        let input = Input::like(self.free_name(('a'..='z').map(String::from))?, kind, &dims);
        self.builder.add_input(&input)?;
        let name = input.name.clone();
        self.model.inputs.push(input);
        Ok(name)
    }

    fn wanted_operand(&mut self, operation: &Operation, first: &Value, place: usize) -> (Kind, Vec<Dim>) {
        let (mask, ids) = (Kind::usual(Element::Bool), Kind::usual(Element::Int32));
        let free = Dim { size: pick(self.rng, &SIZES), is_dynamic: first.is_dynamic() && self.rng.random() };
        let mut dims = first.dims.clone();
        match (operation, place) {
            (Operation::If { .. }, _) => return (mask, Vec::new()),
            (Operation::BooleanMask, _) => return (mask, dims.into_iter().take(pick(self.rng, &[1, 1, 2])).collect()),
            (Operation::Select, 2) => return (mask, self.narrowed(dims)),
            (Operation::Gather { .. }, _) => return (ids, vec![free; pick(self.rng, &[0, 1, 1, 1, 2])]),
            (Operation::UpdateSlice, 2) => return (ids, vec![Dim::fixed(first.rank() as i32)]),
            (Operation::Binary { .. } | Operation::Select | Operation::UpdateSlice, _) => dims = self.narrowed(dims),
            (&Operation::Concatenation { axis }, _) if first.dim(axis).is_ok() && self.rng.random() => {
                dims = first.dims_with(axis, &[free]);
            }
            (Operation::FullyConnectedOfTwo { .. }, _) => dims = [free].into_iter().chain(dims.pop()).collect(),
            (&Operation::BatchMatMul { transpose_left, transpose_right }, _) if dims.len() >= 2 => {
                let depth = dims.split_off(dims.len() - 2)[usize::from(!transpose_left)];
                dims = self.narrowed(dims);
                dims.extend(if transpose_right { [free, depth] } else { [depth, free] });
            }
            (Operation::ReshapeLike, _) => dims.reverse(),
            (Operation::BroadcastLike, _) => match dims.iter_mut().find(|dim| **dim == Dim::fixed(1)) {
                Some(dim) => *dim = free,
                None => dims.insert(0, free),
            },
            _ => {}
        }
        (first.kind, dims)
    }

    /// Often the same shape, and otherwise one that broadcasts to it.
    fn narrowed(&mut self, mut dims: Vec<Dim>) -> Vec<Dim> {
        if self.rng.random_ratio(1, 2) {
            return dims;
        }
        dims.drain(..pick(self.rng, &[0, 0, 1, 2]).min(dims.len()));
        dims.into_iter().map(|dim| if self.rng.random_ratio(1, 3) { Dim::fixed(1) } else { dim }).collect()
    }

    /// Chooses the outputs. Absent if the draft has too few operators, or too many loose ends.
    pub(super) fn finish(self) -> Option<Composed> {
        let Draft { mut model, rng, .. } = self;
        let results: Vec<String> = model.results().cloned().collect();
        let mut outputs = Vec::new();
        for node in &model.operators {
            for (place, name) in node.gives.iter().enumerate() {
                // An output that is also taken must outlive its last use, and a part that nothing takes may be dropped.
                let chances_in_six = if model.is_taken(name) {
                    1
                } else if place == 0 {
                    6
                } else {
                    4
                };
                if rng.random_ratio(chances_in_six, 6) {
                    outputs.push(name.clone());
                }
            }
        }
        if !limits::FUZZ_OPERATORS.contains(&model.operator_count()) || outputs.len() > MOST_PORTS {
            return None;
        }
        model.outputs = outputs;
        let others = pick(rng, &[0, 0, 0, 0, 0, 0, 0, 1, 1, 2]);
        model.other_signatures = (0..others).map(|_| vec![pick(rng, &results)]).collect();
        model.drop_unused();
        Some(model)
    }
}

impl Input {
    /// One that can stand in for a tensor. It has the usual range if no range gives that quantisation.
    pub(super) fn like(name: String, kind: Kind, dims: &[Dim]) -> Input {
        Input {
            name,
            element: kind.element,
            shape: dims.iter().map(|dim| dim.size).collect(),
            dynamic_axes: (0..dims.len()).filter(|&axis| dims[axis].is_dynamic).collect(),
            range: RANGES.into_iter().find(|&range| Kind::calibrated(kind.element, range) == kind).unwrap_or_default(),
        }
    }
}
