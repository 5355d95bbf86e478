//! Plain uses of a model on other shapes and values, with which a condition is learnt and tested.

use arbitrary::Unstructured;
use rand::rngs::SmallRng;
use rand::{Rng, RngCore};

use crate::quantity::Operand;
use crate::trigger::operator_in;
use crate::{
    Case, Composed, Condition, Element, Facts, Graph, Kernel, Model, Moment, OperatorModel, Port, Step, StepKind,
    Synthetic, TensorFacts, Verdict, explore, forms, operands,
};

/// How hard the search for a probe inside some conditions tries: so many starts, with so many changes each.
const STARTS: usize = 12;
const CHANGES: usize = 250;
/// So many composed models are drawn in the search for one with a certain operator.
const COMPOSED_DRAWS: usize = 2000;

/// One interpreter that is resized, allocated and invoked, as far as the step that is of interest.
#[derive(Clone)]
pub struct Probe {
    model: Model,
    ports: Vec<Port>,
    pub(crate) xnnpack: bool,
    /// This and `values` have one item for each port. An empty list stands for the usual values.
    shapes: Vec<Vec<i32>>,
    values: Vec<Vec<i64>>,
    kind: StepKind,
    /// Of a composed model, the operator that is of interest.
    operator: Option<&'static str>,
}

/// What came of a probe's step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeEnding {
    /// An earlier step failed or was refused, so the fuzzer would have had nothing to skip.
    NotReached,
    NoFault,
    /// The fault that is being studied.
    SameFault,
    OtherFault,
}

impl Probe {
    /// At the model's own shapes, with its usual values. `None` for a kind of step that a plain use does not have.
    fn plain(model: Model, ports: Vec<Port>, kind: StepKind) -> Option<Probe> {
        let is_plain =
            matches!(kind, StepKind::MapModel | StepKind::CreateInterpreter | StepKind::Allocate | StepKind::Invoke);
        let shapes = ports.iter().map(|port| port.shape.clone()).collect();
        let values = vec![Vec::new(); ports.len()];
        is_plain.then_some(Probe { model, ports, xnnpack: false, shapes, values, kind, operator: None })
    }

    /// With the shapes and values of this step, and nothing else of its case.
    pub(crate) fn like(moment: &Moment) -> Option<Probe> {
        let mut probe = Probe::plain(moment.case.model.clone(), moment.ports.to_vec(), moment.step.kind())?;
        probe.xnnpack = moment.holds(&Condition::Xnnpack(true));
        // A minimised model ends with the operator that fails.
        probe.operator = moment.kernels().last().map(|kernel| kernel.operator);
        for (index, input) in moment.facts.inputs.iter().enumerate().take(probe.ports.len()) {
            probe.shapes[index].clone_from(&input.shape);
            probe.values[index] = moment.step.values(index).to_vec();
        }
        Some(probe)
    }

    /// The same model and kind of step, with nothing unusual.
    pub(crate) fn made_plain(&self) -> Probe {
        let plain =
            Probe::plain(self.model.clone(), self.ports.clone(), self.kind).expect("it is the same kind of step");
        Probe { xnnpack: self.xnnpack, operator: self.operator, ..plain }
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// Its case, and the index of the step that is of interest.
    pub fn case(&self) -> (Case, usize) {
        let mut case = Case::plain_use(&self.model);
        if self.xnnpack {
            case.set_xnnpack(true);
        }
        case.steps.truncate(2);
        for (input, (port, shape)) in (0..=u8::MAX).zip(self.ports.iter().zip(&self.shapes)) {
            if *shape != port.shape {
                case.steps.push(Step::Resize { on: 0, input, shape: shape.clone() });
            }
        }
        case.steps.extend([Step::Allocate { on: 0 }, Step::Invoke { on: 0, with: Some(self.values.clone()) }]);
        let index = case.steps.iter().position(|step| step.kind() == self.kind).expect("a plain use has this kind");
        // A model that is not even mapped is skipped for what any later step would do.
        if self.kind != StepKind::MapModel {
            case.steps.truncate(index + 1);
        }
        (case, index)
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        self.ports.iter().zip(&self.shapes).zip(&self.values).map(|((port, shape), values)| {
            let written = if self.kind == StepKind::Invoke { port.given(values) } else { &[] };
            Operand::at(port, shape, written)
        })
    }

    /// What the operator of interest gets, if the model is composed and the shapes get so far.
    pub(crate) fn kernel(&self) -> Option<Kernel> {
        let operator = self.operator?;
        self.ask(|moment| moment.kernels()).into_iter().rfind(|kernel| kernel.operator == operator)
    }

    /// The conditions that name its model and its step.
    pub(crate) fn named(&self) -> Vec<Condition> {
        match self.operator {
            Some(operator) => vec![Condition::Operator(operator.into()), Condition::Step(vec![self.kind])],
            None => self.model.named_exactly(self.kind),
        }
    }

    /// Whether the input with this number holds indices, sizes or the like.
    pub(crate) fn is_parameter(&self, operand: u8) -> bool {
        self.ports.iter().any(|port| port.operand == operand && port.is_parameter)
    }

    /// A plain use of any model that a list of conditions on this one would cover too.
    pub(crate) fn stranger(&self, rng: &mut SmallRng) -> Probe {
        let model = match self.operator {
            Some(operator) => composed_with(operator, rng),
            None => with_entropy(rng, |u| sibling(&self.model, u)).ok().flatten(),
        };
        model.map_or_else(|| self.made_plain(), |model| self.on_model(model).made_plain())
    }

    /// Asks something of its step, as that would be if every step before it succeeded.
    pub(crate) fn ask<T>(&self, question: impl FnOnce(&Moment) -> T) -> T {
        let (case, index) = self.case();
        let input = |shape: &Vec<i32>| TensorFacts { shape: shape.clone(), ..TensorFacts::default() };
        let writes = self.kind == StepKind::Invoke;
        let facts = Facts { inputs: self.shapes.iter().map(input).collect(), writes, ..Facts::default() };
        let (step, verdict) = (&case.steps[index], Verdict::Unspecified);
        question(&Moment { case: &case, ports: &self.ports, step, facts: &facts, verdict, on_runner: false })
    }

    pub fn meets(&self, conditions: &[Condition]) -> bool {
        self.ask(|moment| moment.holds_all(conditions))
    }

    /// Whether the fuzzer would spend the memory and the time on it.
    fn is_small(&self) -> bool {
        let fits = |kind| !Probe { kind, ..self.clone() }.ask(explore::is_oversized);
        fits(StepKind::Allocate) && fits(StepKind::Invoke)
    }

    /// Keeps the shapes and values of the operands that both models have.
    fn on_model(&self, model: Model) -> Probe {
        let ports = model.ports();
        let mut probe = Probe { model, ports, ..self.clone() }.made_plain();
        for (index, port) in probe.ports.iter().enumerate() {
            if let Some(old) = self.ports.iter().position(|old| old.operand == port.operand) {
                probe.shapes[index].clone_from(&self.shapes[old]);
                probe.values[index].clone_from(&self.values[old]);
            }
        }
        probe
    }

    /// One change, of the kinds that the fuzzer makes.
    fn change(&mut self, u: &mut Unstructured) -> arbitrary::Result<()> {
        let input = u.choose_index(self.ports.len())?;
        match u.int_in_range(0..=15)? {
            0..=3 => {
                for step in operands::resizes(0, &self.ports, u)? {
                    if let Step::Resize { input, shape, .. } = step {
                        self.shapes[usize::from(input)] = shape;
                    }
                }
            }
            4..=7 => self.shapes[input] = operands::shape(&self.shapes[input], u)?,
            8..=11 if self.kind == StepKind::Invoke => {
                let drawn = self.values.iter_mut().zip(operands::values(&self.ports, u)?);
                drawn.filter(|(_, new)| !new.is_empty()).for_each(|(old, new)| *old = new);
            }
            8..=11 => self.shapes[input] = operands::shape(&self.ports[input].shape, u)?,
            12 => (self.shapes[input], self.values[input]) = (self.ports[input].shape.clone(), Vec::new()),
            13 => self.xnnpack = !self.xnnpack,
            _ => {
                if let Some(sibling) = sibling(&self.model, u)? {
                    *self = self.on_model(sibling);
                }
            }
        }
        Ok(())
    }

    /// With so many changes. One that makes it too large to run is left out.
    pub(crate) fn varied(&self, changes: usize, rng: &mut SmallRng) -> Probe {
        let mut probe = self.clone();
        for _ in 0..changes {
            let changed = probe.changed(rng);
            if changed.is_small() {
                probe = changed;
            }
        }
        probe
    }

    fn changed(&self, rng: &mut SmallRng) -> Probe {
        let mut probe = self.clone();
        // It fails only on a model with no inputs, which has nothing to change.
        let _ = with_entropy(rng, |u| probe.change(u));
        probe
    }

    /// A random probe on this one's model, or a sibling of it, for which all the conditions hold.
    ///
    /// It starts from a plain use, keeps each change that makes one more condition hold, and then adds up to two
    /// changes that leave them all holding. So it is typical of what the fuzzer skips, and owes nothing to a stored case.
    pub(crate) fn draw_inside(&self, conditions: &[Condition], rng: &mut SmallRng) -> Option<Probe> {
        (0..STARTS).find_map(|_| self.search_inside(conditions, rng))
    }

    fn search_inside(&self, conditions: &[Condition], rng: &mut SmallRng) -> Option<Probe> {
        let unmet = |probe: &Probe| probe.ask(|moment| moment.unmet(conditions));
        let mut probe = self.stranger(rng);
        probe.xnnpack = rng.random_ratio(1, 3);
        let mut left = unmet(&probe);
        for _ in 0..CHANGES {
            if left == 0 {
                break;
            }
            let changed = probe.changed(rng);
            let changed = if rng.random_ratio(1, 3) { changed.changed(rng) } else { changed };
            let now_left = unmet(&changed);
            if now_left < left && changed.is_small() {
                (probe, left) = (changed, now_left);
            }
        }
        if left > 0 {
            return None;
        }
        for _ in 0..rng.random_range(0..=2) {
            let changed = probe.varied(1, rng);
            if unmet(&changed) == 0 {
                probe = changed;
            }
        }
        Some(probe).filter(|probe| probe.meets(conditions))
    }

    /// A random probe for which all these conditions hold, on a synthesised model that they allow.
    /// `None` if none was found, as for conditions on a user's file or on a step that a plain use does not have.
    pub fn inside(conditions: &[Condition], seed: u64) -> Option<Probe> {
        let rng = &mut rand::SeedableRng::seed_from_u64(seed);
        let kind = conditions.iter().find_map(|condition| match condition {
            Condition::Step(kinds) => kinds.first().copied(),
            _ => None,
        })?;
        if let Some(name) = operator_in(conditions) {
            let Some(Model::Composed(model)) = composed_with(name, rng) else { return None };
            let (operator, model) = (model.operators().into_iter().find(|it| *it == name), Model::Composed(model));
            let ports = model.ports();
            return Probe { operator, ..Probe::plain(model, ports, kind)? }.draw_inside(conditions, rng);
        }
        (0..STARTS).find_map(|_| {
            let model = with_entropy(rng, |u| model_for(conditions, u)).ok()?;
            model.validate().ok()?;
            let ports = model.ports();
            Probe::plain(model, ports, kind)?.search_inside(conditions, rng)
        })
    }
}

fn with_entropy<T>(rng: &mut SmallRng, draw: impl FnOnce(&mut Unstructured) -> T) -> T {
    let mut entropy = [0; 128];
    rng.fill_bytes(&mut entropy);
    draw(&mut Unstructured::new(&entropy))
}

/// A composed model that has this operator, as the fuzzer would draw it.
fn composed_with(operator: &str, rng: &mut SmallRng) -> Option<Model> {
    let mut models = (0..COMPOSED_DRAWS).map(|_| Composed::draw(rng.next_u64()));
    models.find(|model| model.operators().contains(&operator)).map(Model::Composed)
}

/// The same model with any element type, and with its parameters constant or not.
fn sibling(model: &Model, u: &mut Unstructured) -> arbitrary::Result<Option<Model>> {
    let sibling = if let Model::Operator(model) = model {
        let (form, constant) = (model.form(), u.ratio(1, 3)?);
        let (element, constant) = (*u.choose(&form.elements)?, constant && form.has_parameters());
        Model::Operator(OperatorModel { element, constant, ..model.clone() })
    } else if let Model::Synthetic(model) = model {
        Model::Synthetic(Synthetic { element: *u.choose(&Element::BASIC)?, ..model.clone() })
    } else {
        return Ok(None);
    };
    Ok(sibling.validate().is_ok().then_some(sibling))
}

/// The graph or the form that the conditions name, or else any form, with the edits that they name.
fn model_for(conditions: &[Condition], u: &mut Unstructured) -> arbitrary::Result<Model> {
    let (mut form, mut edits) = (u.choose(forms())?, Vec::new());
    for condition in conditions {
        match condition {
            Condition::Graph(graph) => return synthetic(*graph, u),
            Condition::Model(name) => {
                form = forms().iter().find(|form| form.name == name).ok_or(arbitrary::Error::EmptyChoose)?;
            }
            Condition::Edited(edit) => edits.push(edit.clone()),
            _ => {}
        }
    }
    Ok(Model::Operator(OperatorModel { edits, ..OperatorModel::new(form.name, form.elements[0]) }))
}

fn synthetic(graph: Graph, u: &mut Unstructured) -> arbitrary::Result<Model> {
    let rank = graph.rank().map_or_else(|| u.int_in_range(0..=4), Ok)?;
    let shape = (0..rank).map(|_| operands::dimension(u)).collect::<arbitrary::Result<_>>()?;
    Ok(Model::Synthetic(Synthetic::new(graph, Element::Float32, shape)))
}
