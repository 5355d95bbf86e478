//! What each session has run, which decides whether two of them can be compared.

use std::collections::BTreeMap;

use models::Port;

use super::{NotComparable, Oracle, Tolerance};
use crate::{Case, Facts, Handle, Reply, Step, StepKind};

/// An input as an invoke wrote it. Its bytes cannot be read back afterwards, since the arena reuses their place.
#[derive(PartialEq)]
pub struct Written {
    pub shape: Vec<i32>,
    /// Repeated to fill it.
    pub values: Vec<i64>,
}

/// What has happened to one interpreter and its runners.
#[derive(Default)]
struct Past {
    /// The session that ran last and its inputs, until a call is made that may change the outputs.
    last_run: Option<(Handle, Vec<Written>)>,
    /// Those that failed count too, since they may have got halfway.
    invokes: u32,
    was_refused: bool,
}

/// Follows the steps of a case as they run.
pub struct History<'a> {
    case: &'a Case,
    ports: Vec<Port>,
    interpreters: BTreeMap<Handle, Past>,
}

impl<'a> History<'a> {
    /// A case that compares nothing needs none.
    pub fn of(case: &'a Case) -> Option<Self> {
        case.has_comparison().then(|| History { case, ports: case.ports(), interpreters: BTreeMap::new() })
    }

    /// Takes in what a step did.
    pub fn advance(&mut self, step: &Step, facts: &Facts, reply: &Reply) {
        use StepKind::*;
        let is_done = *reply == Reply::Done;
        for call in step.raced().chain([step]) {
            // A view may be of any session, and an output may share its memory with an input.
            if call.kind() == WriteView {
                self.interpreters.values_mut().for_each(|past| past.last_run = None);
            }
            let Some((on, setup)) = call.session().and_then(|on| Some((on, self.case.setup_of(on)?))) else { continue };
            if matches!(call.kind(), CopyOut | TakeView | Compare) {
                continue;
            }
            let inputs = (call.kind() == Invoke && is_done).then(|| self.written(call, facts)).flatten();
            let past = self.interpreters.entry(setup.interpreter).or_default();
            past.last_run = inputs.map(|inputs| (on, inputs));
            past.invokes += u32::from(call.kind() == Invoke);
            // Nothing looks at how the calls of a race end.
            let may_have_failed = !is_done || step.kind() == Race;
            past.was_refused |= may_have_failed && matches!(call.kind(), Resize | Allocate | Invoke);
        }
    }

    /// The inputs of an invoke that wrote every one of them.
    fn written(&self, invoke: &Step, facts: &Facts) -> Option<Vec<Written>> {
        if !facts.writes || facts.inputs.iter().any(|input| input.address == 0 && input.bytes > 0) {
            return None;
        }
        let values = |index| self.ports.get(index).map_or(invoke.values(index), |it| it.given(invoke.values(index)));
        let inputs = facts.inputs.iter().enumerate();
        Some(inputs.map(|(index, it)| Written { shape: it.shape.clone(), values: values(index).to_vec() }).collect())
    }

    /// How closely the present outputs of two sessions must agree.
    pub fn tolerance(&self, on: Handle, reference: Handle) -> Result<Tolerance, NotComparable> {
        let side = |session: Handle| {
            let setup = self.case.setup_of(session)?;
            let past = self.interpreters.get(&setup.interpreter)?;
            let (_, inputs) = past.last_run.as_ref().filter(|(ran, _)| *ran == session)?;
            Some((setup, past, inputs))
        };
        if !self.case.binding.abilities().compares_outputs {
            return Err(NotComparable::Binding);
        }
        let ((setup, past, inputs), (other_setup, other_past, other_inputs)) =
            side(on).zip(side(reference)).ok_or(NotComparable::NotRun)?;
        if setup.signature != other_setup.signature || inputs != other_inputs {
            return Err(NotComparable::OtherInputs);
        }
        if self.case.steps.iter().any(Step::damages_model) {
            return Err(NotComparable::Tampered);
        }
        let model = &self.case.model;
        if model.keeps_state() && past.invokes.max(other_past.invokes) > 1 {
            return Err(NotComparable::Stateful);
        }
        let oracle = setup.oracle_against(other_setup);
        if oracle == Oracle::Reuse && setup.xnnpack && (past.was_refused || other_past.was_refused) {
            return Err(NotComparable::DelegateInDoubt);
        }
        Tolerance::of(oracle, model, &self.ports, inputs)
    }
}
