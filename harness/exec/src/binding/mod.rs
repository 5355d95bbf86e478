//! The ways in which steps reach the library.

mod c;
mod compiled;
#[cfg(feature = "java")]
mod java;
mod python;
#[cfg(feature = "tflitec")]
mod safe;

use case::{Case, Handle, Reply, Step, Tensor, TensorFacts};
pub(crate) use compiled::CompiledModel;
pub(crate) use python::Python;

use crate::memory::Memory;
use crate::{Error, Library};

/// What a session has, for range checks.
#[derive(Clone, Copy)]
pub(crate) enum Items {
    Inputs,
    Outputs,
    Signatures,
}

/// Dropping a binding deletes whatever the case left open. The questions are put to open sessions only.
pub(crate) trait Binding {
    /// Makes the library's part of a step. Mapping and buffers are the executor's part.
    fn step(&mut self, step: &Step, memory: &mut Memory) -> Reply;

    /// Sees a buffer just after it is made, and just before it is released.
    fn buffer_step(&mut self, step: &Step, _: &Memory) -> Reply {
        match step {
            Step::MakeArray { .. } | Step::MakeBuffer { big_endian: true, .. } => {
                unsupported("only Java and Python have arrays, and only Java has byte orders")
            }
            _ => Reply::Done,
        }
    }

    /// Copies into an input that has data, and has just this many bytes.
    fn write(&self, on: Handle, input: u8, bytes: &[u8]);

    fn count(&self, on: Handle, items: Items) -> usize;

    /// A tensor whose index is in range, if the binding shows it.
    fn describe(&self, on: Handle, tensor: Tensor) -> Option<TensorFacts>;

    /// A copy of that tensor's data, if it has any.
    fn peek(&self, on: Handle, tensor: Tensor) -> Option<Vec<u8>>;
}

/// The case's binding, if it is one that calls this library.
pub(crate) fn open<'a>(library: &'a Library, case: &'a Case) -> Result<Box<dyn Binding + 'a>, Error> {
    match case.binding {
        case::Binding::C | case::Binding::Jni => Ok(Box::new(c::CApi::new(library))),
        #[cfg(feature = "tflitec")]
        case::Binding::Tflitec => Ok(Box::new(safe::Tflitec::new(&case.model))),
        #[cfg(feature = "java")]
        case::Binding::Java => Ok(Box::new(java::Java::start(library.path()?.parent().unwrap_or("/".as_ref()))?)),
        other => Err(Error::NoBinding(other)),
    }
}

pub(crate) fn unsupported(why: &'static str) -> Reply {
    Reply::Unsupported(why.into())
}
