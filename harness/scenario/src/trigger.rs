//! The narrow conditions under which the fuzzer steps around a fault, and how they follow from a minimised case.

use serde::{Deserialize, Serialize};

use crate::quantity::Operand;
use crate::{
    Aspect, Binding, Case, Edit, Element, Facts, Graph, Kernel, Model, Port, Probe, Quantity, Relation, Rule, Step,
    StepKind, Tensor, Verdict,
};

/// A step, with all that is known just before it.
pub struct Moment<'a> {
    pub case: &'a Case,
    /// The model's inputs as it declares them.
    pub ports: &'a [Port],
    pub step: &'a Step,
    pub facts: &'a Facts,
    pub verdict: Verdict,
    pub on_runner: bool,
}

/// An operand is an input of the model, counted as if none of a form's parameters were made constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    Binding(Binding),
    /// The step is of one of these kinds.
    Step(Vec<StepKind>),
    Breaks(Rule),
    Graph(Graph),
    /// The model is this form of the operator table, any variant of that form, or the user's file with this hash.
    Model(String),
    /// The model is a composed one, and has this operator. In its list, `Compare`, `Element`, `Empty`, `Broadcast` and
    /// `Misfit` speak of that operator's inputs, and not of the model's.
    Operator(String),
    /// The model is a variant, and one of its edits changes this.
    Changes(Aspect),
    Element(Vec<Element>),
    /// Whether the step calls a signature runner.
    OnRunner(bool),
    /// The step names an input.
    OnInput,
    /// The model has no inputs.
    NoInputs,
    /// An input has at least this many dimensions.
    RankFrom(usize),
    /// The inputs differ in shape.
    Broadcast,
    /// Whether an input has no elements.
    Empty(bool),
    /// The input's channels are the synthesised model's, times a number from the first to the second.
    Groups(i32, i32),
    /// The step resizes an input within its present rank, which is above the rank that the model declares.
    AboveDeclaredRank,
    /// The operand's rank is not the declared one, and lies from the first number to the second.
    Rank(u8, usize, usize),
    /// The operand has its declared rank, and another size on this axis.
    Axis(u8, usize),
    NoElements(u8),
    /// The operand is given a value that is not its usual one, and lies from the first number to the second.
    Values(u8, i64, i64),
    /// An earlier step resizes an input.
    AfterResize,
    /// Whether the step's interpreter has the XNNPACK delegate.
    Xnnpack(bool),
    /// The model is a variant with this very edit.
    Edited(Edit),
    /// An input has another shape than its own, or the step gives one a value that is not its usual one.
    Unusual,
    /// The two are so related, and the step is `Unusual`. So a list with one never covers a plain use of a model.
    Compare(Quantity, Relation, Quantity),
    /// The shapes that the list's `Operator` gets do not fit it, so that it should refuse them.
    Misfit,
}

impl Condition {
    /// Whether it holds for one operator of a composed model. `None` if it speaks of something else.
    pub(crate) fn holds_for(&self, kernel: &Kernel) -> Option<bool> {
        let operands = || kernel.operands();
        Some(match *self {
            Condition::Compare(left, relation, right) => {
                relation.holds(left.measure(operands()), right.measure(operands()))
                    && operands().any(Operand::is_unusual)
            }
            Condition::Element(ref elements) => operands().next().is_some_and(|it| elements.contains(&it.element)),
            Condition::Empty(empty) => operands().any(|it| it.shape.contains(&0)) == empty,
            Condition::Broadcast => kernel.inputs.windows(2).any(|pair| pair[0].shape != pair[1].shape),
            Condition::Misfit => kernel.output.is_none(),
            _ => return None,
        })
    }
}

/// The operator of a composed model that a list is about.
pub(crate) fn operator_in(conditions: &[Condition]) -> Option<&str> {
    conditions.iter().find_map(|it| if let Condition::Operator(name) = it { Some(name.as_str()) } else { None })
}

impl Moment<'_> {
    fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        let writes = matches!(self.step, Step::Invoke { with: Some(_), .. });
        self.ports.iter().zip(&self.facts.inputs).enumerate().map(move |(index, (port, now))| {
            let written = if writes { port.given(self.step.values(index)) } else { &[] };
            Operand::at(port, &now.shape, written)
        })
    }

    /// An invoke that is sure to find no tensors runs no kernel, whatever its shapes and values are.
    fn is_unusual(&self) -> bool {
        let runs_nothing = self.step.kind() == StepKind::Invoke && self.facts.unallocated;
        !runs_nothing && self.operands().any(Operand::is_unusual)
    }

    /// Whether a list of conditions covers this step. One that must be refused never gets as far as a fault.
    pub fn holds_all(&self, conditions: &[Condition]) -> bool {
        if self.verdict == Verdict::Refused {
            return false;
        }
        if operator_in(conditions).is_none() {
            return conditions.iter().all(|condition| self.holds(condition));
        }
        // To work out what each operator gets takes long, so most steps are let through before that.
        let mut quick = conditions.iter().filter(|it| matches!(it, Condition::Step(_) | Condition::Xnnpack(_)));
        quick.all(|condition| self.holds(condition)) && self.is_unusual() && self.unmet(conditions) == 0
    }

    /// How many of the conditions do not hold. Of several operators with the list's name, the nearest counts.
    pub(crate) fn unmet(&self, conditions: &[Condition]) -> usize {
        let unmet = |kernel: Option<&Kernel>| {
            let holds =
                |it: &Condition| kernel.and_then(|kernel| it.holds_for(kernel)).unwrap_or_else(|| self.holds(it));
            conditions.iter().filter(|it| !holds(it)).count()
        };
        match (operator_in(conditions), &self.case.model) {
            (None, _) => unmet(None),
            (Some(name), Model::Composed(model)) if model.operators().contains(&name) => {
                let kernels = self.kernels();
                let named = kernels.iter().filter(|kernel| kernel.operator == name);
                named.map(|kernel| unmet(Some(kernel))).min().unwrap_or(conditions.len())
            }
            (Some(_), _) => conditions.len(),
        }
    }

    /// What each operator of a composed model gets at this step.
    pub(crate) fn kernels(&self) -> Vec<Kernel> {
        let Model::Composed(model) = &self.case.model else { return Vec::new() };
        let shapes: Vec<&[i32]> = self.facts.inputs.iter().map(|input| &input.shape[..]).collect();
        let values: Vec<Vec<i64>> = (0..shapes.len()).map(|index| self.step.values(index).to_vec()).collect();
        if shapes.len() == self.ports.len() { model.kernels(&shapes, &values) } else { Vec::new() }
    }

    fn has_xnnpack(&self) -> bool {
        let steps = &self.case.steps;
        let on = self.step.session();
        let parent = steps.iter().find_map(|step| match *step {
            Step::OpenRunner { runner, interpreter, .. } if Some(runner) == on => Some(interpreter),
            _ => None,
        });
        let makes_it = |step: &&Step| matches!(step, Step::CreateInterpreter { interpreter, .. } if Some(*interpreter) == parent.or(on));
        let creation = steps.iter().find(makes_it).unwrap_or(self.step);
        self.case.binding.abilities().can_apply_xnnpack && creation.asks_for_xnnpack()
    }

    pub(crate) fn holds(&self, condition: &Condition) -> bool {
        let Moment { case, step, facts, .. } = *self;
        let synthetic = if let Model::Synthetic(model) = &case.model { Some(model) } else { None };
        let shapes = || facts.inputs.iter().map(|input| &input.shape);
        let operand = |wanted: u8| self.operands().find(|operand| operand.number == wanted);
        match *condition {
            Condition::Binding(binding) => case.binding == binding,
            Condition::Step(ref kinds) => kinds.contains(&step.kind()),
            Condition::Breaks(rule) => self.verdict == Verdict::Misuse(rule),
            Condition::Graph(graph) => synthetic.is_some_and(|model| model.graph == graph),
            Condition::Model(ref name) => case.model.is_named(name),
            Condition::Operator(ref name) => {
                matches!(&case.model, Model::Composed(model) if model.operators().contains(&name.as_str()))
            }
            Condition::Changes(ref aspect) => matches!(&case.model, Model::Operator(model) if model.changes(aspect)),
            Condition::Element(ref elements) => case.model.element().is_some_and(|it| elements.contains(&it)),
            Condition::OnRunner(runner) => self.on_runner == runner,
            Condition::OnInput => matches!(step.tensor(), Some(Tensor::Input(_))),
            Condition::NoInputs => self.ports.is_empty(),
            Condition::RankFrom(rank) => shapes().any(|shape| shape.len() >= rank),
            Condition::Broadcast => facts.inputs.windows(2).any(|pair| pair[0].shape != pair[1].shape),
            Condition::Empty(empty) => shapes().any(|shape| shape.contains(&0)) == empty,
            Condition::Groups(from, to) => {
                let channels = shapes().next().and_then(|it| it.last()).zip(synthetic.and_then(|it| it.shape.last()));
                channels.is_some_and(|(now, built)| now % built == 0 && (from..=to).contains(&(now / built)))
            }
            Condition::AboveDeclaredRank => match (step, &facts.tensor) {
                (Step::Resize { shape, input, .. }, Some(tensor)) => {
                    // A scalar declares no dimensions to read past.
                    let declared = self.ports.get(usize::from(*input)).map_or(0, |port| port.shape.len());
                    shape.len() == tensor.shape.len() && (1..shape.len()).contains(&declared)
                }
                _ => false,
            },
            Condition::Rank(wanted, from, to) => operand(wanted).is_some_and(|Operand { own_shape, shape, .. }| {
                shape.len() != own_shape.len() && (from..=to).contains(&shape.len())
            }),
            Condition::Axis(wanted, axis) => operand(wanted).is_some_and(|Operand { own_shape, shape, .. }| {
                shape.len() == own_shape.len() && shape.get(axis) != own_shape.get(axis)
            }),
            Condition::NoElements(wanted) => operand(wanted).is_some_and(|operand| operand.shape.contains(&0)),
            Condition::Values(wanted, from, to) => {
                operand(wanted).is_some_and(|it| it.unusual_values().any(|value| (from..=to).contains(&value)))
            }
            Condition::Edited(ref edit) => matches!(&case.model, Model::Operator(model) if model.edits.contains(edit)),
            Condition::Unusual => self.is_unusual(),
            Condition::Misfit => false,
            Condition::Compare(left, relation, right) => {
                relation.holds(left.measure(self.operands()), right.measure(self.operands())) && self.is_unusual()
            }
            Condition::Xnnpack(wanted) => self.has_xnnpack() == wanted,
            Condition::AfterResize => {
                let mut earlier = case.steps.iter().take_while(|it| !std::ptr::eq(*it, step));
                earlier.any(|it| it.kind() == StepKind::Resize)
            }
        }
    }

    /// The conditions that describe this step of a minimised case: its model, and whatever departs from the usual.
    /// They are a guess, for a fault of which [`crate::learn`] finds no conditions.
    pub fn trigger(&self) -> Vec<Condition> {
        let kind = self.step.kind();
        if let Verdict::Misuse(rule) = self.verdict {
            return vec![Condition::Binding(self.case.binding), Condition::Step(vec![kind]), Condition::Breaks(rule)];
        }
        let mut departures: Vec<Condition> = self.operands().flat_map(departures_of).collect();
        departures.retain(|condition| self.holds(condition));
        if departures.is_empty() && self.holds(&Condition::AfterResize) {
            departures.push(Condition::AfterResize);
        }
        if self.has_xnnpack() {
            departures.push(Condition::Xnnpack(true));
        }
        let mut conditions = self.case.model.named_exactly(kind);
        conditions.extend(self.case.model.element().map(|element| Condition::Element(vec![element])));
        conditions.extend(departures);
        conditions
    }

    /// Whether these conditions hold in a plain use of this step's model, with XNNPACK or without.
    pub fn holds_in_plain_use(&self, conditions: &[Condition]) -> bool {
        Probe::like(self).is_some_and(|probe| probe.made_plain().ask(|moment| moment.holds_all(conditions)))
    }
}

/// The ways in which an operand is unusual.
fn departures_of(operand: Operand) -> Vec<Condition> {
    let (number, own) = (operand.number, operand.own_shape);
    let compare = |quantity, relation, number| Condition::Compare(quantity, relation, Quantity::Number(number));
    let mut departures = Vec::new();
    if operand.shape.contains(&0) {
        departures.push(compare(Quantity::Elements(number), Relation::Equals, 0));
    }
    if operand.shape.len() == own.len() {
        for (axis, (size, own)) in (0..).zip(operand.shape.iter().zip(own)).filter(|(_, (size, own))| size != own) {
            let relation = if size < own { Relation::Below } else { Relation::Above };
            departures.push(Condition::Compare(
                Quantity::Size(number, axis),
                relation,
                Quantity::OwnSize(number, axis),
            ));
        }
    } else {
        departures.push(compare(Quantity::Rank(number), Relation::Equals, operand.shape.len() as i64));
    }
    if operand.unusual_values().next().is_some() {
        for quantity in [Quantity::LeastValue, Quantity::GreatestValue, Quantity::Zeros].map(|it| it(number)) {
            let usual = Operand { written: operand.usual, ..operand };
            if let Some((now, usual)) =
                quantity.measure([operand].into_iter()).zip(quantity.measure([usual].into_iter()))
                && now != usual
            {
                departures.push(compare(quantity, if now < usual { Relation::AtMost } else { Relation::AtLeast }, now));
            }
        }
        departures.push(Condition::Unusual);
    }
    departures
}

impl Model {
    /// Whether [`Condition::Model`] means this model by `name`.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        match self {
            Model::Operator(model) => model.is_named(name),
            Model::File(file) => file.sha256 == name,
            Model::Synthetic(_) | Model::Composed(_) => false,
        }
    }

    pub fn is_variant(&self) -> bool {
        matches!(self, Model::Operator(model) if !model.edits.is_empty())
    }

    /// The conditions for a step of this kind on this model, of any element type. A variant's edits are named with their
    /// values, so that one which gives the same option another value is not covered.
    pub fn named_exactly(&self, kind: StepKind) -> Vec<Condition> {
        let mut conditions = self.conditions(kind);
        conditions.retain(|condition| !matches!(condition, Condition::Changes(_) | Condition::Element(_)));
        if let Model::Operator(model) = self {
            conditions.extend(model.edits.iter().cloned().map(Condition::Edited));
        }
        conditions
    }

    /// The conditions that hold for every step of this kind on this model.
    pub fn conditions(&self, kind: StepKind) -> Vec<Condition> {
        let (model, plainest) = match self {
            Model::Synthetic(model) => (Condition::Graph(model.graph), Some(Element::Float32)),
            Model::Operator(model) => (Condition::Model(model.form.clone()), Some(model.form().elements[0])),
            Model::Composed(model) => {
                let operators = std::collections::BTreeSet::from_iter(model.operators());
                let operators = operators.into_iter().map(|name| Condition::Operator(name.into()));
                return operators
                    .chain([Condition::Step(vec![kind]), Condition::Element(vec![model.element()])])
                    .collect();
            }
            Model::File(file) => (Condition::Model(file.sha256.clone()), None),
        };
        let element = self.element().filter(|&it| Some(it) != plainest).map(|it| Condition::Element(vec![it]));
        let edits = if let Model::Operator(model) = self { &model.edits[..] } else { &[] };
        let changes = edits.iter().map(|edit| Condition::Changes(edit.aspect()));
        [model].into_iter().chain(changes).chain([Condition::Step(vec![kind])]).chain(element).collect()
    }
}
