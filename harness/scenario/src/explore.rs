//! Which steps the fuzzer leaves out. Misuse crashes at once, and would hide everything behind it.

use serde::{Deserialize, Serialize};

use crate::limits::loop_steps;
use crate::{Blame, KnownFault, Model, Moment, Rule, Step, Verdict, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Misuse(Rule),
    KnownFault(String),
    /// More memory or time than the fuzzer spends on one step.
    Oversized,
    /// The model would run on whatever its inputs happen to hold, and a fault would not come again.
    Unwritten,
    /// The step that makes one of its handles did not succeed.
    NoHandle,
}

/// The faults that a case which explores steps around.
#[derive(Clone, Copy, Default)]
pub struct FaultsToSkip<'a> {
    /// Those of a list of known faults. A case may allow some of them.
    pub listed: &'a [KnownFault],
    /// Those that a campaign has found so far.
    pub learnt: &'a [KnownFault],
}

/// Why a case that explores leaves this step out, if it does.
pub fn skip(moment: &Moment, faults: FaultsToSkip) -> Option<Skip> {
    let Moment { case, step, facts, verdict, .. } = *moment;
    let explore = case.explore.as_ref()?;
    if let Verdict::Misuse(rule) = verdict
        && (rule.blame(case.binding) == Blame::Caller || facts.data_is_not_its_own)
    {
        return Some(Skip::Misuse(rule));
    }
    // Mixing seldom fails by itself, and would take the blame for any later fault. A listed one may still be allowed.
    if verdict == Verdict::Misuse(Rule::RunnerMixed) && !faults.listed.iter().any(|fault| fault.is_near(moment)) {
        return Some(Skip::Misuse(Rule::RunnerMixed));
    }
    if is_oversized(moment) {
        return Some(Skip::Oversized);
    }
    if matches!(step, Step::Invoke { .. })
        && !matches!(case.model, Model::Synthetic(_))
        && !facts.writes
        && !facts.unallocated
    {
        return Some(Skip::Unwritten);
    }
    let is_allowed = |fault: &KnownFault| explore.allow.iter().any(|id| id == "all" || *id == fault.id);
    let listed = faults.listed.iter().find(|fault| fault.is_near(moment) && !is_allowed(fault));
    let near = listed.or_else(|| faults.learnt.iter().find(|fault| fault.is_near(moment)))?;
    Some(Skip::KnownFault(near.id.clone()))
}

pub(crate) fn is_oversized(Moment { case, ports, step, facts, .. }: &Moment) -> bool {
    let sizes = || facts.inputs.iter().map(|input| loop_steps(&input.shape));
    match (step, &case.model) {
        (Step::Allocate { .. }, Model::Synthetic(_)) => {
            let rank = facts.inputs.iter().map(|input| input.shape.len()).max().unwrap_or(0);
            let widest = |axis| {
                facts.inputs.iter().filter_map(|it| it.shape.iter().nth_back(axis)).map(|&it| loop_steps(&[it])).max()
            };
            (0..rank).filter_map(widest).fold(1, u64::saturating_mul) > limits::FUZZ_ELEMENTS
        }
        (Step::Allocate { .. }, Model::File(_)) => {
            let of_app = case.explore.as_ref().map_or(0, |explore| explore.app_elements);
            let largest = ports.iter().map(|port| loop_steps(&port.shape)).fold(of_app, u64::max);
            sizes().any(|size| size > limits::FUZZ_OPERAND_ELEMENTS.max(largest.saturating_mul(2)))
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
            work > limits::FUZZ_WORK || sizes().any(|size| size > limits::FUZZ_OPERAND_ELEMENTS)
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
