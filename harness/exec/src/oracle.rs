//! The checks that find what no sanitizer sees: a wrong status, a wrong copy, a wrong output.

use case::{Check, Handle, Reply, StepKind, Tensor, Verdict};
use models::{Synthetic, TensorValues};

use crate::binding::{Binding, Items};

pub(crate) struct Violation {
    pub(crate) check: Check,
    pub(crate) detail: String,
}

fn require(holds: bool, check: Check, detail: &str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation { check, detail: detail.into() }) }
}

pub(crate) fn check_status(verdict: Verdict, reply: &Reply) -> Result<(), Violation> {
    match (verdict, reply) {
        (Verdict::Succeeds, Reply::Refused) => {
            require(false, Check::WronglyRefused, "the step must succeed, and was refused")
        }
        (Verdict::Refused, Reply::Done) => {
            require(false, Check::WronglyAccepted, "the step must be refused, and succeeded")
        }
        _ => Ok(()),
    }
}

/// Both sides of a copy at one moment. A tensor with no data is empty.
#[derive(PartialEq)]
pub(crate) struct Sides {
    pub(crate) tensor: Vec<u8>,
    pub(crate) buffer: Vec<u8>,
}

/// A copy that succeeds changes `length` bytes of its destination and nothing else. Any other changes nothing.
pub(crate) fn check_copy(
    kind: StepKind,
    reply: &Reply,
    length: usize,
    mut before: Sides,
    after: &Sides,
) -> Result<(), Violation> {
    if *reply != Reply::Done {
        return require(
            before == *after,
            Check::RefusalWrote,
            "a copy that was refused changed the tensor or the buffer",
        );
    }
    let Sides { tensor, buffer } = &mut before;
    let (to, from) = if kind.copies_in() { (tensor, buffer) } else { (buffer, tensor) };
    if let Some((to, from)) = to.get_mut(..length).zip(from.get(..length)) {
        to.copy_from_slice(from);
    }
    require(before == *after, Check::WrongCopy, "the copy did not move exactly the bytes that were asked for")
}

/// Copies of all of a session's inputs or outputs, unless one has no data.
pub(crate) fn values(binding: &dyn Binding, on: Handle, items: Items) -> Option<Vec<TensorValues>> {
    let tensor = if matches!(items, Items::Inputs) { Tensor::Input } else { Tensor::Output };
    (0..binding.count(on, items) as u8)
        .map(tensor)
        .map(|it| Some(TensorValues { bytes: binding.peek(on, it)?, shape: binding.describe(on, it)?.shape }))
        .collect()
}

/// Gives the number of values compared.
pub(crate) fn check_outputs(
    model: &Synthetic,
    inputs: &[TensorValues],
    outputs: &[TensorValues],
) -> Result<usize, Violation> {
    model.check_outputs(inputs, outputs).map_err(|detail| Violation { check: Check::WrongOutput, detail })
}
