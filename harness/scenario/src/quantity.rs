//! The numbers that a condition can compare: ranks, sizes and values of a model's inputs at one step.

use serde::{Deserialize, Serialize};

use crate::{Element, Kernel, Port};

/// A sum, a product or a count of distinct values is only taken of an input with at most so many elements.
const MOST_VALUES: usize = 64;

/// The first field is an operand: an input of the model, counted as if none of its parameters were made constant.
/// Beside `Condition::Operator` it is an input of that operator, counted without its constants.
/// An axis below 0 counts from the end. The values of an operand are known only at an invoke that writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quantity {
    Number(i64),
    /// The highest rank of any input.
    HighestRank,
    Rank(u8),
    Elements(u8),
    Size(u8, i8),
    /// The size on that axis as the model has it.
    OwnSize(u8, i8),
    /// The value at this index.
    Value(u8, u8),
    LeastValue(u8),
    GreatestValue(u8),
    SumOfValues(u8),
    ProductOfValues(u8),
    /// How many of its values are 0.
    Zeros(u8),
    /// How many of its values repeat an earlier one.
    Repeats(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Equals,
    DiffersFrom,
    Below,
    Above,
    AtMost,
    AtLeast,
    NoMultipleOf,
}

impl Relation {
    /// False if either side is not known.
    pub(crate) fn holds(self, left: Option<i64>, right: Option<i64>) -> bool {
        let Some((left, right)) = left.zip(right) else { return false };
        match self {
            Relation::Equals => left == right,
            Relation::DiffersFrom => left != right,
            Relation::Below => left < right,
            Relation::Above => left > right,
            Relation::AtMost => left <= right,
            Relation::AtLeast => left >= right,
            Relation::NoMultipleOf => left.checked_rem(right).is_some_and(|rest| rest != 0),
        }
    }
}

/// An input at one step: of a model, or of one operator in a composed model.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub(crate) number: u8,
    pub(crate) element: Element,
    pub(crate) shape: &'a [i32],
    pub(crate) own_shape: &'a [i32],
    /// What the step writes into it over and over. Empty if that is not known.
    pub(crate) written: &'a [i64],
    pub(crate) usual: &'a [i64],
}

impl Kernel {
    pub(crate) fn operands(&self) -> impl Iterator<Item = Operand<'_>> + Clone {
        self.inputs.iter().zip(0..).map(|(input, number)| {
            let (element, shape, own_shape) = (input.element, &input.shape[..], &input.own_shape[..]);
            Operand { number, element, shape, own_shape, written: &[], usual: &[] }
        })
    }
}

impl<'a> Operand<'a> {
    pub(crate) fn at(port: &'a Port, shape: &'a [i32], written: &'a [i64]) -> Self {
        Operand {
            number: port.operand,
            element: port.element,
            shape,
            own_shape: &port.shape,
            written,
            usual: &port.usual,
        }
    }

    fn elements(&self) -> usize {
        self.shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(0) as usize))
    }

    /// As the tensor holds them.
    fn values(&self) -> impl Iterator<Item = i64> {
        let (least, most) = match self.element {
            Element::Bool => (0, 1),
            Element::Uint8 => (0, u8::MAX.into()),
            Element::Int8 => (i8::MIN.into(), i8::MAX.into()),
            Element::Int16 => (i16::MIN.into(), i16::MAX.into()),
            Element::Int32 => (i32::MIN.into(), i32::MAX.into()),
            Element::Int64 | Element::Float32 | Element::Complex64 | Element::String => (i64::MIN, i64::MAX),
        };
        self.written.iter().cycle().take(self.elements()).map(move |&value| value.clamp(least, most))
    }

    fn few_values(&self) -> Option<Vec<i64>> {
        (!self.written.is_empty() && self.elements() <= MOST_VALUES).then(|| self.values().collect())
    }

    /// Counted from one round of what is written, since a shape may have more elements than could be gone through.
    fn zeros(&self) -> Option<usize> {
        let among_first = |count| self.values().take(count).filter(|&value| value == 0).count();
        let (round, rounds) = (self.written.len(), self.elements().checked_div(self.written.len())?);
        Some(among_first(round) * rounds + among_first(self.elements() % round))
    }

    /// The values that it is given in place of its usual ones.
    pub(crate) fn unusual_values(self) -> impl Iterator<Item = i64> {
        let pairs = self.written.iter().copied().cycle().zip(self.usual.iter().copied().cycle());
        // Both lists repeat, so their pairs do too.
        let count = self.elements().min(self.written.len() * self.usual.len());
        pairs.take(count).filter(|(given, usual)| given != usual).map(|(given, _)| given)
    }

    pub(crate) fn is_unusual(self) -> bool {
        self.shape != self.own_shape || self.unusual_values().next().is_some()
    }
}

fn size_on(shape: &[i32], axis: i8) -> Option<i64> {
    let place = if axis < 0 { shape.len().checked_add_signed(axis.into())? } else { axis as usize };
    shape.get(place).map(|&size| size.into())
}

impl Quantity {
    /// The operand that it is of.
    pub(crate) fn operand(self) -> Option<u8> {
        match self {
            Quantity::Number(_) | Quantity::HighestRank => None,
            Quantity::Rank(operand)
            | Quantity::Elements(operand)
            | Quantity::Size(operand, _)
            | Quantity::OwnSize(operand, _)
            | Quantity::Value(operand, _)
            | Quantity::LeastValue(operand)
            | Quantity::GreatestValue(operand)
            | Quantity::SumOfValues(operand)
            | Quantity::ProductOfValues(operand)
            | Quantity::Zeros(operand)
            | Quantity::Repeats(operand) => Some(operand),
        }
    }

    /// `None` if there is no such operand, axis or value.
    pub(crate) fn measure<'a>(self, mut operands: impl Iterator<Item = Operand<'a>>) -> Option<i64> {
        let mut own = || operands.find(|operand| Some(operand.number) == self.operand());
        match self {
            Quantity::Number(number) => Some(number),
            Quantity::HighestRank => operands.map(|operand| operand.shape.len() as i64).max(),
            Quantity::Rank(_) => Some(own()?.shape.len() as i64),
            Quantity::Elements(_) => own()?.elements().try_into().ok(),
            Quantity::Size(_, axis) => size_on(own()?.shape, axis),
            Quantity::OwnSize(_, axis) => size_on(own()?.own_shape, axis),
            Quantity::Value(_, index) => own()?.values().nth(index.into()),
            Quantity::LeastValue(_) => own().and_then(|operand| operand.values().take(operand.written.len()).min()),
            Quantity::GreatestValue(_) => own().and_then(|operand| operand.values().take(operand.written.len()).max()),
            Quantity::SumOfValues(_) => Some(own()?.few_values()?.into_iter().fold(0, i64::saturating_add)),
            Quantity::ProductOfValues(_) => Some(own()?.few_values()?.into_iter().fold(1, i64::saturating_mul)),
            Quantity::Zeros(_) => own()?.zeros()?.try_into().ok(),
            Quantity::Repeats(_) => {
                let values = own()?.few_values()?;
                Some((0..values.len()).filter(|&index| values[..index].contains(&values[index])).count() as i64)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_are_counted_without_going_through_a_huge_input() {
        let zeros = |shape| {
            let operand =
                Operand { number: 0, element: Element::Int32, shape, own_shape: &[], written: &[0, 1, 0], usual: &[] };
            Quantity::Zeros(0).measure([operand].into_iter())
        };
        assert_eq!([zeros(&[0]), zeros(&[2]), zeros(&[7])], [Some(0), Some(1), Some(5)]);
        assert_eq!(zeros(&[3, 1 << 30, 1 << 30]), Some(1 << 61));
    }
}
