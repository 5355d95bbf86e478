//! Adds a second interpreter to a case, which repeats an invoke of the first, and takes it away again.

use std::collections::BTreeMap;

use case::handles::{self, Kind};
use case::{Binding, Case, Handle, Oracle, Setup, Step, StepKind, Tolerance, Written};
use models::Port;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// An invoke of a case, and how its session stands if every call before it succeeded.
struct Original {
    place: usize,
    on: Handle,
    setup: Setup,
    /// Of the inputs that were resized.
    shapes: BTreeMap<u8, Vec<i32>>,
    /// Its interpreter was allocated or invoked at other shapes, or on other values.
    is_reused: bool,
}

impl Original {
    /// The last invoke whose tensors are allocated.
    fn find(case: &Case) -> Option<Original> {
        (0..case.steps.len()).rev().find_map(|place| Original::at(case, place))
    }

    fn at(case: &Case, place: usize) -> Option<Original> {
        let Step::Invoke { on, .. } = case.steps[place] else { return None };
        let (mut shapes, mut is_allocated, mut is_reused) = (BTreeMap::new(), false, false);
        for step in case.steps[..place].iter().filter(|step| step.session() == Some(on)) {
            match step {
                Step::Resize { input, shape, .. } => {
                    shapes.insert(*input, shape.clone());
                    is_reused |= is_allocated;
                    is_allocated = false;
                }
                Step::Allocate { .. } => is_allocated = true,
                Step::Invoke { .. } => is_reused |= is_allocated,
                Step::Delete { .. } => return None,
                _ => {}
            }
        }
        is_allocated.then_some(Original { place, on, setup: case.setup_of(on)?, shapes, is_reused })
    }

    fn inputs(&self, case: &Case, ports: &[Port]) -> Vec<Written> {
        let written = |(port, input): (&Port, u8)| Written {
            shape: self.shapes.get(&input).unwrap_or(&port.shape).clone(),
            values: port.given(case.steps[self.place].values(input.into())).to_vec(),
        };
        ports.iter().zip(0..=u8::MAX).map(written).collect()
    }

    /// The steps that repeat it on a new interpreter, and compare. The plainer of the two is the reference.
    fn repeated(&self, case: &mut Case, oracle: Oracle, threads: i32) -> Option<Vec<Step>> {
        let sessions = case.steps.iter_mut().filter_map(handles::made_by).filter(|(kind, _)| *kind == Kind::Session);
        let interpreter = sessions.map(|(_, handle)| handle).max()?.checked_add(1)?;
        let Setup { model, signature, threads: own_threads, xnnpack: own_xnnpack, .. } = self.setup;
        let (threads, xnnpack, is_reference) = match oracle {
            Oracle::Reuse => (own_threads, own_xnnpack, self.is_reused),
            Oracle::Threads if own_threads == 1 => (threads, own_xnnpack, false),
            Oracle::Threads => (1, own_xnnpack, true),
            Oracle::Xnnpack => (own_threads, !own_xnnpack, own_xnnpack),
        };
        let xnnpack = (xnnpack != case.binding.uses_xnnpack(None)).then_some(xnnpack);
        let mut steps = vec![Step::CreateInterpreter { interpreter, model, threads, xnnpack, cancellable: false }];
        let on = if signature.is_some() { interpreter.checked_add(1)? } else { interpreter };
        steps.extend(signature.map(|signature| Step::OpenRunner { runner: on, interpreter, signature }));
        // Of two that are alike, one must have run before.
        if oracle == Oracle::Reuse && !self.is_reused {
            steps.extend([Step::Allocate { on }, Step::Invoke { on, with: Some(Vec::new()) }]);
        }
        steps.extend(self.shapes.iter().map(|(&input, shape)| Step::Resize { on, input, shape: shape.clone() }));
        let Step::Invoke { with, .. } = &mut case.steps[self.place] else { return None };
        steps.extend([Step::Allocate { on }, Step::Invoke { on, with: Some(with.get_or_insert_default().clone()) }]);
        let (on, reference) = if is_reference { (self.on, on) } else { (on, self.on) };
        steps.push(Step::Compare { on, reference });
        Some(steps)
    }
}

/// The case with a second interpreter, which repeats the last invoke and is compared with the first by this oracle.
/// If it is to have several threads, it has `threads`. `None` if no invoke follows an allocation.
pub fn compared(given: &Case, oracle: Oracle, threads: i32) -> Option<Case> {
    let (original, mut case) = (Original::find(given)?, given.clone());
    let steps = original.repeated(&mut case, oracle, threads)?;
    case.steps.splice(original.place + 1..original.place + 1, steps);
    Some(case)
}

/// Like [`compared`], by an oracle that is likely to apply. The same seed gives the same result.
///
/// The two interpreters differ in one way only, so that a difference has one cause.
pub fn with_drawn_comparison(given: &Case, seed: u32) -> Option<Case> {
    let (rng, original) = (&mut SmallRng::seed_from_u64(seed.into()), Original::find(given)?);
    // Threads cost the most, since each is started anew.
    let preferred = match rng.random_range(0..8) {
        _ if original.is_reused => Oracle::Reuse,
        0 => Oracle::Threads,
        1..=2 => Oracle::Reuse,
        _ => Oracle::Xnnpack,
    };
    let ports = given.ports();
    let inputs = original.inputs(given, &ports);
    let applies = |&oracle: &Oracle| {
        let runs_twice = oracle == Oracle::Reuse && given.model.keeps_state();
        !runs_twice && Tolerance::of(oracle, &given.model, &ports, &inputs).is_ok()
    };
    let oracle = [preferred, Oracle::Reuse].into_iter().find(applies)?;
    let can_compare = given.binding == Binding::C && !given.steps.iter().any(Step::damages_model);
    can_compare.then(|| compared(given, oracle, rng.random_range(2..=4)))?
}

/// Without each `Compare`, and without the later of its two interpreters.
pub fn without_comparisons(mut given: Case) -> Case {
    let second = |step: &Step| match *step {
        Step::Compare { on, reference } => Some(given.setup_of(on.max(reference))?.interpreter),
        _ => None,
    };
    let seconds: Vec<Handle> = given.steps.iter().filter_map(second).collect();
    given.steps.retain(|step| match step {
        Step::CreateInterpreter { interpreter, .. } => !seconds.contains(interpreter),
        _ => true,
    });
    handles::prune(&mut given.steps);
    given
}

/// The case with a resize or an invoke replaced, in each session that makes the same call. Two runs that are
/// compared must keep the same inputs, so neither can be simplified alone.
pub(crate) fn replacing_in_each_session(given: &Case, old: &Step, new: &Step) -> Option<Case> {
    if !matches!(old.kind(), StepKind::Resize | StepKind::Invoke) || !given.has_comparison() {
        return None;
    }
    let moved = |step: &Step, session: Handle| {
        let mut step = step.clone();
        handles::visit(&mut step, &mut |_, _, handle| *handle = session);
        step
    };
    let mut case = given.clone();
    for step in &mut case.steps {
        if let Some(session) = step.session().filter(|&session| moved(old, session) == *step) {
            *step = moved(new, session);
        }
    }
    Some(case)
}
