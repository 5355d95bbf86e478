//! Element types, and their values as bytes.

use arbitrary::Arbitrary;
use serde::{Deserialize, Serialize};

/// The first four serve the graphs with known arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Arbitrary, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Element {
    Float32,
    Uint8,
    Int8,
    Int32,
    #[arbitrary(skip)]
    Int16,
    #[arbitrary(skip)]
    Int64,
    #[arbitrary(skip)]
    Bool,
    #[arbitrary(skip)]
    Complex64,
    #[arbitrary(skip)]
    String,
}

impl Element {
    pub const BASIC: [Element; 4] = [Element::Float32, Element::Uint8, Element::Int8, Element::Int32];

    /// A string has no fixed size, and counts as one byte.
    pub fn size(self) -> usize {
        match self {
            Element::Uint8 | Element::Int8 | Element::Bool | Element::String => 1,
            Element::Int16 => 2,
            Element::Float32 | Element::Int32 => 4,
            Element::Int64 | Element::Complex64 => 8,
        }
    }

    pub(crate) fn is_quantised(self) -> bool {
        matches!(self, Element::Uint8 | Element::Int8 | Element::Int16)
    }

    /// Appends a value, saturated to the type's range.
    pub(crate) fn write(self, value: f64, to: &mut Vec<u8>) {
        match self {
            Element::Float32 => to.extend((value as f32).to_le_bytes()),
            Element::Complex64 => to.extend((value as f32).to_le_bytes().repeat(2)),
            Element::Int16 => to.extend((value as i16).to_le_bytes()),
            Element::Int32 => to.extend((value as i32).to_le_bytes()),
            Element::Int64 => to.extend((value as i64).to_le_bytes()),
            Element::Uint8 | Element::String => to.push(value as u8),
            Element::Int8 => to.push((value as i8).cast_unsigned()),
            Element::Bool => to.push((value > 0.0).into()),
        }
    }

    /// These numbers, each saturated to the type's range.
    pub fn encode(self, values: impl IntoIterator<Item = i64>) -> Vec<u8> {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|value| self.write(value as f64, &mut bytes));
        bytes
    }

    pub(crate) fn saturate(self, value: f64) -> f64 {
        match self {
            Element::Uint8 => value.clamp(0.0, 255.0),
            Element::Int8 => value.clamp(-128.0, 127.0),
            _ => value,
        }
    }

    /// Only for the basic types.
    pub(crate) fn read(self, bytes: &[u8], index: usize) -> Option<f64> {
        let word = || bytes.as_chunks().0.get(index).copied();
        Some(match self {
            Element::Float32 => f32::from_le_bytes(word()?).into(),
            Element::Int32 => i32::from_le_bytes(word()?).into(),
            Element::Uint8 => (*bytes.get(index)?).into(),
            Element::Int8 => bytes.get(index)?.cast_signed().into(),
            _ => return None,
        })
    }

    /// One period of the pattern with this seed: 17 small whole numbers, none of them 0.
    pub(crate) fn pattern_values(self, seed: u8) -> impl Iterator<Item = i64> + Clone {
        (0..17).map(move |index| {
            let value = (index * (i64::from(seed % 16) + 1) + i64::from(seed / 16)) % 17 + 1;
            if self != Element::Uint8 && index % 3 == 2 { -value } else { value }
        })
    }

    pub fn pattern(self, seed: u8) -> Vec<u8> {
        self.encode(self.pattern_values(seed))
    }
}
