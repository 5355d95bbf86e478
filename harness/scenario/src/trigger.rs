//! The narrow conditions under which the fuzzer steps around a fault, and how they follow from a minimised case.

use serde::{Deserialize, Serialize};

use crate::{Aspect, Binding, Case, Element, Facts, Graph, Model, Port, Rule, Step, StepKind, Tensor, Verdict};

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
    /// The model is a composed one, and has this operator.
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
}

impl Moment<'_> {
    /// Each input as it is declared, its shape now, and the unusual values that the step gives it.
    fn inputs(&self) -> impl Iterator<Item = (&Port, &[i32], impl Iterator<Item = i64>)> {
        self.ports.iter().zip(&self.facts.inputs).enumerate().map(|(index, (port, now))| {
            let given = self.step.values(index).iter().copied().cycle().zip(port.usual.iter().copied().cycle());
            let count = now.shape.iter().fold(1usize, |count, &size| count.saturating_mul(size.max(0) as usize));
            // Both lists repeat, so their pairs do too.
            let pairs = given.take(count.min(self.step.values(index).len() * port.usual.len()));
            (port, &now.shape[..], pairs.filter(|(given, usual)| given != usual).map(|(given, _)| given))
        })
    }

    fn is_model(&self, wanted: &str) -> bool {
        match &self.case.model {
            Model::Operator(model) => model.is_named(wanted),
            Model::File(file) => file.sha256 == wanted,
            Model::Synthetic(_) | Model::Composed(_) => false,
        }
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
        let operand = |wanted: u8| self.inputs().find(|(port, ..)| port.operand == wanted);
        match *condition {
            Condition::Binding(binding) => case.binding == binding,
            Condition::Step(ref kinds) => kinds.contains(&step.kind()),
            Condition::Breaks(rule) => self.verdict == Verdict::Misuse(rule),
            Condition::Graph(graph) => synthetic.is_some_and(|model| model.graph == graph),
            Condition::Model(ref name) => self.is_model(name),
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
            Condition::Rank(wanted, from, to) => operand(wanted)
                .is_some_and(|(port, shape, _)| shape.len() != port.shape.len() && (from..=to).contains(&shape.len())),
            Condition::Axis(wanted, axis) => operand(wanted).is_some_and(|(port, shape, _)| {
                shape.len() == port.shape.len() && shape.get(axis) != port.shape.get(axis)
            }),
            Condition::NoElements(wanted) => operand(wanted).is_some_and(|(_, shape, _)| shape.contains(&0)),
            Condition::Values(wanted, from, to) => {
                operand(wanted).is_some_and(|(_, _, mut values)| values.any(|value| (from..=to).contains(&value)))
            }
            Condition::Xnnpack(wanted) => self.has_xnnpack() == wanted,
            Condition::AfterResize => {
                let mut earlier = case.steps.iter().take_while(|it| !std::ptr::eq(*it, step));
                earlier.any(|it| it.kind() == StepKind::Resize)
            }
        }
    }

    /// The conditions that describe this step of a minimised case: its model, and whatever departs from the usual.
    /// Nothing in a minimised case is there by chance, so they are as narrow as these terms allow.
    pub fn trigger(&self) -> Vec<Condition> {
        let mut departures = Vec::new();
        for (port, shape, values) in self.inputs() {
            let (operand, declared) = (port.operand, port.shape.len());
            departures.extend(shape.contains(&0).then_some(Condition::NoElements(operand)));
            if shape.len() > declared {
                departures.push(Condition::Rank(operand, shape.len(), crate::limits::RANK));
            } else if shape.len() < declared {
                departures.push(Condition::Rank(operand, 0, declared - 1));
            } else {
                let changed = (0..declared).filter(|&axis| shape[axis] != port.shape[axis] && shape[axis] != 0);
                departures.extend(changed.map(|axis| Condition::Axis(operand, axis)));
            }
            for value in values {
                let (from, to) =
                    if value < 0 { (i64::MIN, value) } else { (value, if value == 0 { 0 } else { i64::MAX }) };
                let condition = Condition::Values(operand, from, to);
                departures.extend((!departures.contains(&condition)).then_some(condition));
            }
        }
        if let Verdict::Misuse(rule) = self.verdict {
            return vec![
                Condition::Binding(self.case.binding),
                Condition::Step(vec![self.step.kind()]),
                Condition::Breaks(rule),
            ];
        }
        departures
            .extend((departures.is_empty() && self.holds(&Condition::AfterResize)).then_some(Condition::AfterResize));
        if self.has_xnnpack() {
            departures.push(Condition::Xnnpack(true));
        }
        self.case.model.conditions(self.step.kind()).into_iter().chain(departures).collect()
    }
}

impl Model {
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
