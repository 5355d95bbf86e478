//! The part of the contract that only LiteRT 2's CompiledModel has: its environment and its tensor buffers.

use crate::{Handle, Rule, Step, Tensor, any_of};

#[derive(Default)]
pub(crate) struct Lifetimes {
    is_environment_destroyed: bool,
    /// The tensors whose tensor buffers are destroyed, and not made anew.
    destroyed: Vec<(Handle, Tensor)>,
    /// The tensors whose tensor buffers wrap a buffer of the caller's, each with that buffer.
    wrapped: Vec<((Handle, Tensor), Handle)>,
}

impl Lifetimes {
    /// The rule that a step breaks. `any_open` tells whether any compiled model is alive.
    pub(crate) fn check(&self, step: &Step, any_open: impl Fn() -> bool) -> Result<(), Rule> {
        let is_destroyed = |on: Handle, tensor: Option<Tensor>| {
            self.destroyed.iter().any(|&gone| gone.0 == on && tensor.is_none_or(|tensor| tensor == gone.1))
        };
        let (is_broken, rule) = match *step {
            Step::DestroyEnvironment => (self.is_environment_destroyed || any_open(), Rule::EnvironmentReleased),
            Step::MapModel { .. } | Step::CreateInterpreter { .. } => {
                (self.is_environment_destroyed, Rule::EnvironmentReleased)
            }
            Step::ReleaseBuffer { buffer } => {
                (self.wrapped.iter().any(|&(_, wrapped)| wrapped == buffer), Rule::TensorBufferReleased)
            }
            Step::Invoke { on, .. } => (is_destroyed(on, None), Rule::TensorBufferReleased),
            Step::CopyIn { on, .. }
            | Step::CopyOut { on, .. }
            | Step::TakeView { on, .. }
            | Step::DestroyTensorBuffer { on, .. } => (is_destroyed(on, step.tensor()), Rule::TensorBufferReleased),
            any_of! {
                TruncateModel | UnmapModel | OpenRunner | Resize | Allocate | Compare | Cancel | Delete | MakeBuffer
                | MakeArray | ReadView | WriteView | WrapBuffer | Race
            } => return Ok(()),
        };
        if is_broken { Err(rule) } else { Ok(()) }
    }

    /// Takes in a step that succeeded.
    pub(crate) fn done(&mut self, step: &Step) {
        match *step {
            Step::DestroyEnvironment => self.is_environment_destroyed = true,
            Step::Allocate { on } | Step::Delete { on } => self.forget(|place| place.0 == on),
            Step::WrapBuffer { buffer, on, tensor } => {
                self.forget(|place| place == (on, tensor));
                self.wrapped.push(((on, tensor), buffer));
            }
            Step::DestroyTensorBuffer { on, tensor } => {
                self.forget(|place| place == (on, tensor));
                self.destroyed.push((on, tensor));
            }
            any_of! {
                MapModel | TruncateModel | UnmapModel | CreateInterpreter | OpenRunner | Resize | Invoke | Compare
                | Cancel | MakeBuffer | MakeArray | ReleaseBuffer | CopyIn | CopyOut | TakeView | ReadView | WriteView
                | Race
            } => {}
        }
    }

    fn forget(&mut self, is_replaced: impl Fn((Handle, Tensor)) -> bool) {
        self.destroyed.retain(|&place| !is_replaced(place));
        self.wrapped.retain(|&(place, _)| !is_replaced(place));
    }
}
