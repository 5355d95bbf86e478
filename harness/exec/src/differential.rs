//! Carries out a `Compare` step: reads the outputs of two sessions, and holds them to a tolerance.

use case::{Handle, NotComparable, Oracle, Output, Tensor, Tolerance};
use models::TensorValues;

use crate::binding::{Binding, Items};
use crate::oracle::Violation;

pub(crate) enum Comparison {
    /// In so many values.
    Agree(usize),
    Differ(Violation),
    NotComparable(NotComparable),
}

/// Copies of a session's outputs, unless one has elements and no data.
fn outputs(binding: &dyn Binding, on: Handle) -> Option<Vec<Output>> {
    let read = |index| {
        let facts = binding.describe(on, Tensor::Output(index))?;
        let bytes = if facts.bytes == 0 { Vec::new() } else { binding.peek(on, Tensor::Output(index))? };
        Some(Output { element: facts.element, values: TensorValues { shape: facts.shape, bytes } })
    };
    (0..=u8::MAX).take(binding.count(on, Items::Outputs)).map(read).collect()
}

/// Both sessions must be open, and have just run.
pub(crate) fn compare(
    binding: &dyn Binding,
    on: Handle,
    reference: Handle,
    oracle: Oracle,
    tolerance: Tolerance,
) -> Comparison {
    let both = outputs(binding, on).zip(outputs(binding, reference));
    match both.map(|(outputs, references)| tolerance.compare(&outputs, &references)) {
        None | Some(Ok(0)) => Comparison::NotComparable(NotComparable::NoValues),
        Some(Ok(values)) => Comparison::Agree(values),
        Some(Err(detail)) => Comparison::Differ(Violation { check: oracle.check(), detail }),
    }
}
