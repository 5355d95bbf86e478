//! Which handles each step makes and uses, and edits that keep them consistent.

use crate::{Handle, Size, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Model,
    #[strum(to_string = "interpreter or runner")]
    Session,
    Buffer,
    View,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Makes,
    /// Passes the handle on, even after its end: that is the misuse which cases exist to express.
    Uses,
    /// Needs the harness's own mapping or block, which must still exist.
    Needs,
    Ends,
    /// Needs a session that is an interpreter.
    OpensOn,
}

/// Calls `each` on every handle of a step, the one that it makes last.
pub fn visit(step: &mut Step, each: &mut impl FnMut(Kind, Role, &mut Handle)) {
    use {Kind::*, Role::*};
    match step {
        Step::MapModel { model, .. } => each(Model, Makes, model),
        Step::TruncateModel { model, .. } => each(Model, Needs, model),
        Step::UnmapModel { model, .. } => each(Model, Ends, model),
        Step::CreateInterpreter { interpreter, model, .. } => {
            each(Model, Uses, model);
            each(Session, Makes, interpreter);
        }
        Step::OpenRunner { runner, interpreter, .. } => {
            each(Session, OpensOn, interpreter);
            each(Session, Makes, runner);
        }
        Step::Resize { on, .. }
        | Step::Allocate { on }
        | Step::Invoke { on, .. }
        | Step::Cancel { on }
        | Step::DestroyTensorBuffer { on, .. }
        | Step::Delete { on } => each(Session, Uses, on),
        Step::Compare { on, reference } => {
            each(Session, Uses, on);
            each(Session, Uses, reference);
        }
        Step::DestroyEnvironment => {}
        Step::MakeBuffer { buffer, size, capacity, .. } => {
            for size in [Some(size), capacity.as_mut()].into_iter().flatten() {
                if let Size::Exact(on, _) | Size::Plus(on, ..) | Size::Minus(on, ..) = size {
                    each(Session, Uses, on);
                }
            }
            each(Buffer, Makes, buffer);
        }
        Step::MakeArray { buffer, .. } => each(Buffer, Makes, buffer),
        Step::ReleaseBuffer { buffer } => each(Buffer, Ends, buffer),
        Step::CopyIn { buffer, on, .. } | Step::CopyOut { on, buffer, .. } | Step::WrapBuffer { buffer, on, .. } => {
            each(Session, Uses, on);
            each(Buffer, Uses, buffer);
        }
        Step::TakeView { view, on, .. } => {
            each(Session, Uses, on);
            each(View, Makes, view);
        }
        Step::ReadView { view, buffer, .. } | Step::WriteView { buffer, view } => {
            each(View, Uses, view);
            each(Buffer, Uses, buffer);
        }
        Step::Race { left, right, .. } => left.iter_mut().chain(right).for_each(|call| visit(call, each)),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unmade,
    Made,
    Runner,
    Ended,
}

/// The handles that the steps so far have made.
pub(crate) struct Scope([[State; 256]; 4]);

impl Scope {
    pub(crate) fn new() -> Self {
        Scope([[State::Unmade; 256]; 4])
    }

    /// Takes in the next step, or says which handle it cannot use, and why.
    pub(crate) fn admit(&mut self, step: &mut Step) -> Result<(), (Kind, Handle, &'static str)> {
        let made = if matches!(step, Step::OpenRunner { .. }) { State::Runner } else { State::Made };
        let mut result = Ok(());
        visit(step, &mut |kind, role, handle| {
            let state = &mut self.0[kind as usize][usize::from(*handle)];
            let why = match (role, *state) {
                _ if result.is_err() => return,
                (Role::Makes, State::Unmade) => return *state = made,
                (Role::Makes, _) => "is made a second time",
                (_, State::Unmade) => "is not made by an earlier step",
                (Role::Needs | Role::Ends, State::Ended) => "is already released",
                (Role::OpensOn, State::Runner) => "is a runner, and an interpreter is needed",
                (Role::Ends, _) => return *state = State::Ended,
                _ => return,
            };
            result = Err((kind, *handle, why));
        });
        result
    }
}

/// Drops the steps that have lost a handle.
pub fn prune(steps: &mut Vec<Step>) {
    let mut scope = Scope::new();
    steps.retain_mut(|step| scope.admit(step).is_ok());
}

/// Numbers each kind of handle from 0, in order of appearance.
pub fn renumber(steps: &mut [Step]) {
    let mut seen: [Vec<Handle>; 4] = Default::default();
    for step in steps {
        visit(step, &mut |kind, _, handle| {
            let seen = &mut seen[kind as usize];
            let index = seen.iter().position(|old| old == handle).unwrap_or_else(|| {
                seen.push(*handle);
                seen.len() - 1
            });
            *handle = index as Handle;
        });
    }
}

/// The handle that a step makes.
pub fn made_by(step: &mut Step) -> Option<(Kind, Handle)> {
    let mut made = None;
    visit(step, &mut |kind, role, handle| {
        if role == Role::Makes {
            made = Some((kind, *handle));
        }
    });
    made
}
