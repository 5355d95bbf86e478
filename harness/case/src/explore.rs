//! Which steps the fuzzer leaves out. Misuse crashes at once, and would hide everything behind it.

use models::limits::{FUZZ_ELEMENTS, FUZZ_OPERAND_ELEMENTS, loop_steps};
use models::{Graph, Model, Port, Synthetic};
use serde::{Deserialize, Serialize};

use crate::{Blame, Case, Facts, Guard, Rule, Step, StepKind, Verdict, limits};

/// The most dimensions that every kernel of a graph with known arithmetic is written for.
const SOUND_RANK: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Misuse(Rule),
    KnownFault(Guard),
    /// A kernel would get what it is not defined for. See [`crate::Explore::sound`].
    Unsound,
    /// More memory or time than the fuzzer spends on one step.
    Oversized,
    /// The model would run on whatever its inputs happen to hold, and a fault would not come again.
    Unwritten,
    /// The step that makes one of its handles did not succeed.
    NoHandle,
}

/// A step, with all that is known just before it.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub case: &'a Case,
    /// The model's inputs as it declares them.
    pub ports: &'a [Port],
    pub step: &'a Step,
    pub facts: &'a Facts,
    pub verdict: Verdict,
    pub on_runner: bool,
}

impl Moment<'_> {
    /// Why a case that explores leaves this step out, if it does.
    pub fn skip(&self) -> Option<Skip> {
        let Moment { case, step, facts, verdict, .. } = *self;
        let (explore, guard) = (case.explore.as_ref()?, Guard::of(self));
        if let Verdict::Misuse(rule) = verdict {
            // Mixing seldom fails by itself, and would take the blame for any later fault.
            let is_mixing = rule == Rule::RunnerMixed && guard.is_none();
            if rule.blame(case.binding) == Blame::Caller || facts.data_is_not_its_own || is_mixing {
                return Some(Skip::Misuse(rule));
            }
        }
        if is_oversized(self) {
            return Some(Skip::Oversized);
        }
        let runs_kernels = step.kind() == StepKind::Invoke && !facts.unallocated;
        if runs_kernels && !facts.writes && !matches!(case.model, Model::Synthetic(_)) {
            return Some(Skip::Unwritten);
        }
        if explore.sound && (runs_kernels || step.kind() == StepKind::Allocate) && !is_sound(self) {
            return Some(Skip::Unsound);
        }
        guard.filter(|guard| !guard.is_lifted_by(&explore.allow)).map(Skip::KnownFault)
    }
}

/// Whether each kernel gets shapes and values that it is defined for, or that it is known to refuse.
fn is_sound(&Moment { case, ports, step, facts, .. }: &Moment) -> bool {
    let shapes: Vec<&[i32]> = facts.inputs.iter().map(|input| &input.shape[..]).collect();
    let values = if let Step::Invoke { with: Some(lists), .. } = step { &lists[..] } else { &[] };
    let inputs = || ports.iter().zip(&shapes);
    match &case.model {
        Model::Synthetic(Synthetic { graph: Graph::Conv, shape: own, .. }) => {
            shapes.iter().all(|shape| shape.len() == own.len() && shape.last() == own.last() && !shape.contains(&0))
        }
        Model::Synthetic(_) => shapes.iter().all(|shape| shape.len() <= SOUND_RANK),
        Model::Composed(model) => {
            inputs().all(|(port, shape)| port.is_declared(shape)) && model.is_sound_at(&shapes, values)
        }
        Model::Operator(_) => inputs().all(|(port, shape)| port.shape == *shape) && values.iter().all(Vec::is_empty),
        Model::File(_) => true,
    }
}

fn is_oversized(Moment { case, ports, step, facts, .. }: &Moment) -> bool {
    let sizes = || facts.inputs.iter().map(|input| loop_steps(&input.shape));
    match (step, &case.model) {
        (Step::Allocate { .. }, Model::Synthetic(_)) => {
            let rank = facts.inputs.iter().map(|input| input.shape.len()).max().unwrap_or(0);
            let widest = |axis| {
                facts.inputs.iter().filter_map(|it| it.shape.iter().nth_back(axis)).map(|&it| loop_steps(&[it])).max()
            };
            (0..rank).filter_map(widest).fold(1, u64::saturating_mul) > FUZZ_ELEMENTS
        }
        (Step::Allocate { .. }, Model::File(_)) => {
            let of_app = case.explore.as_ref().map_or(0, |explore| explore.app_elements);
            let largest = ports.iter().map(|port| loop_steps(&port.shape)).fold(of_app, u64::max);
            sizes().any(|size| size > FUZZ_OPERAND_ELEMENTS.max(largest.saturating_mul(2)))
        }
        (Step::Allocate { .. } | Step::Invoke { .. }, Model::Composed(model)) => {
            model.is_oversized_at(&facts.inputs.iter().map(|input| &input.shape[..]).collect::<Vec<_>>())
        }
        // At worst an operator pairs every element with every other, and each value of a size multiplies that.
        (Step::Allocate { .. } | Step::Invoke { .. }, Model::Operator(_)) => {
            let of_sizes = ports.iter().zip(sizes()).enumerate().filter(|(_, (port, _))| port.is_size && facts.writes);
            let values = of_sizes.flat_map(|(index, (port, count))| {
                port.given(step.values(index)).iter().cycle().take(count.min(64) as usize)
            });
            let work =
                sizes().chain(values.map(|value| value.unsigned_abs().saturating_add(1))).fold(1, u64::saturating_mul);
            work > limits::FUZZ_WORK || sizes().any(|size| size > FUZZ_OPERAND_ELEMENTS)
        }
        // XNNPACK starts all its threads at once, however many they are. Some built-in kernels use its pool too.
        (Step::CreateInterpreter { threads, .. }, model) => {
            threads > limits::THREADS.end() && (step.asks_for_xnnpack() || !matches!(model, Model::Synthetic(_)))
        }
        (Step::MakeBuffer { .. }, _) => facts.buffer.is_some_and(|it| it.available > limits::FUZZ_BUFFER_BYTES),
        // Nothing looks at the tensors between the calls of a race, so none may rely on an earlier one.
        (Step::Race { left, right, .. }, _) => [left, right].iter().any(|side| side.len() > 1),
        _ => false,
    }
}
