//! Compares the outputs of two runs, element by element.

use models::{Element, TensorValues};

use super::Tolerance;

/// A float of this size or more stands for an infinity, since some kernels clamp to the largest finite one.
const HUGE: f64 = 1e30;

/// An output of a model after a run.
pub struct Output {
    /// One that cases do not know is compared byte by byte.
    pub element: Option<Element>,
    pub values: TensorValues,
}

/// An element of an output.
#[derive(Clone, Copy, strum::Display)]
enum Number {
    #[strum(to_string = "{0}")]
    Float(f32),
    #[strum(to_string = "{0}")]
    Quantised(i16),
    #[strum(to_string = "{0}")]
    Whole(i64),
}

impl Output {
    /// A complex number counts as two floats.
    fn numbers(&self) -> Vec<Number> {
        fn each<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> Number) -> Vec<Number> {
            bytes.as_chunks().0.iter().copied().map(read).collect()
        }
        let bytes = &self.values.bytes;
        match self.element {
            Some(Element::Float32 | Element::Complex64) => each(bytes, |it| Number::Float(f32::from_le_bytes(it))),
            Some(Element::Uint8) => each(bytes, |it| Number::Quantised(u8::from_le_bytes(it).into())),
            Some(Element::Int8) => each(bytes, |it| Number::Quantised(i8::from_le_bytes(it).into())),
            Some(Element::Int16) => each(bytes, |it| Number::Quantised(i16::from_le_bytes(it))),
            Some(Element::Int32) => each(bytes, |it| Number::Whole(i32::from_le_bytes(it).into())),
            Some(Element::Int64) => each(bytes, |it| Number::Whole(i64::from_le_bytes(it))),
            Some(Element::Bool | Element::String) | None => each(bytes, |[byte]| Number::Whole(byte.into())),
        }
    }
}

impl Tolerance {
    /// `None` if the reference says nothing of what the value should be.
    fn allows(self, value: Number, reference: Number) -> Option<bool> {
        Some(match (value, reference) {
            (Number::Float(value), Number::Float(reference)) if self == Tolerance::Exact => {
                value == reference || (value.is_nan() && reference.is_nan())
            }
            (Number::Float(value), Number::Float(reference)) => {
                let (value, reference) = (f64::from(value), f64::from(reference));
                if reference.is_nan() || reference.abs() >= HUGE {
                    return None;
                }
                (value - reference).abs() <= self.absolute() + self.relative() * reference.abs()
            }
            (Number::Quantised(value), Number::Quantised(reference)) => {
                value.abs_diff(reference) <= self.steps().into()
            }
            (Number::Whole(value), Number::Whole(reference)) => value == reference,
            _ => false,
        })
    }

    /// Gives the number of elements that were compared, or else says where the first difference is.
    pub fn compare(self, outputs: &[Output], references: &[Output]) -> Result<usize, String> {
        let mut compared = 0;
        for (index, (output, reference)) in outputs.iter().zip(references).enumerate() {
            let [ours, theirs] = [output, reference].map(|it| (&it.values.shape, it.values.bytes.len()));
            if ours != theirs {
                let describe = |(shape, bytes)| format!("the shape {shape:?} and {bytes} bytes");
                return Err(format!("output {index} has {}, and the reference {}", describe(ours), describe(theirs)));
            }
            for (place, (value, expected)) in output.numbers().into_iter().zip(reference.numbers()).enumerate() {
                match self.allows(value, expected) {
                    Some(true) => compared += 1,
                    Some(false) => {
                        return Err(format!(
                            "element {place} of output {index} is {value}, and {expected} in the reference"
                        ));
                    }
                    None => {}
                }
            }
        }
        Ok(compared)
    }
}
