//! What the fields of a step are made of.

use arbitrary::Arbitrary;
use models::{Element, FileRef};
use serde::{Deserialize, Serialize};

use crate::{Binding, Handle};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tensor {
    Input(u8),
    Output(u8),
}

/// A number of bytes. One that follows a session's tensor keeps its meaning when the shape shrinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Size {
    Exact(Handle, Tensor),
    Plus(Handle, Tensor, u32),
    Minus(Handle, Tensor, u32),
    Bytes(u64),
}

impl Size {
    /// The session and the tensor that it follows.
    pub fn tensor(self) -> Option<(Handle, Tensor)> {
        match self {
            Size::Exact(on, tensor) | Size::Plus(on, tensor, _) | Size::Minus(on, tensor, _) => Some((on, tensor)),
            Size::Bytes(_) => None,
        }
    }

    /// The bytes meant, given a way to look up a tensor's.
    pub fn resolve(self, mut bytes: impl FnMut(Handle, Tensor) -> Option<u64>) -> Option<u64> {
        Some(match self {
            Size::Exact(on, tensor) => bytes(on, tensor)?,
            Size::Plus(on, tensor, n) => bytes(on, tensor)?.saturating_add(n.into()),
            Size::Minus(on, tensor, n) => bytes(on, tensor)?.saturating_sub(n.into()),
            Size::Bytes(n) => n,
        })
    }
}

/// How much of a model's file is mapped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Length {
    #[default]
    Whole,
    Plus(u32),
    Minus(u32),
    Bytes(u32),
}

impl Length {
    pub fn resolve(self, whole: u64) -> u64 {
        match self {
            Length::Whole => whole,
            Length::Plus(n) => whole + u64::from(n),
            Length::Minus(n) => whole.saturating_sub(n.into()),
            Length::Bytes(n) => n.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Arbitrary)]
pub enum Backing {
    #[default]
    Heap,
    /// An anonymous mapping that starts on a page, like a large direct buffer.
    Mapping,
    /// A mapping that ends at an inaccessible page and follows another.
    Guarded,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Contents {
    /// Small whole numbers of the tensor's element type, chosen by a seed.
    Pattern(u8),
    /// One byte, repeated.
    Fill(u8),
    /// A user's file, cut to the size or followed by zeros.
    File(FileRef),
}

impl Default for Contents {
    fn default() -> Self {
        Contents::Pattern(0)
    }
}

/// The element type of an array, under its name in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Primitive {
    Float,
    Int,
    Long,
    Short,
    Byte,
    Boolean,
    /// Only in Python, as is the next one.
    Double,
    UnsignedByte,
}

impl Primitive {
    /// The type of the arrays that a binding takes for such a tensor.
    pub fn holding_in(binding: Binding, element: Element) -> Self {
        if element == Element::Uint8 && binding.abilities().has_unsigned_arrays {
            Primitive::UnsignedByte
        } else {
            Primitive::holding(element)
        }
    }

    pub fn numpy_name(self) -> &'static str {
        match self {
            Primitive::Float => "float32",
            Primitive::Double => "float64",
            Primitive::Int => "int32",
            Primitive::Long => "int64",
            Primitive::Short => "int16",
            Primitive::Byte => "int8",
            Primitive::UnsignedByte => "uint8",
            Primitive::Boolean => "bool",
        }
    }

    /// The type of the Java arrays for such a tensor.
    pub fn holding(element: Element) -> Self {
        match element {
            Element::Float32 | Element::Complex64 => Primitive::Float,
            Element::Int16 => Primitive::Short,
            Element::Int64 => Primitive::Long,
            Element::Bool => Primitive::Boolean,
            Element::Int32 => Primitive::Int,
            Element::Uint8 | Element::Int8 | Element::String => Primitive::Byte,
        }
    }
}

/// The length that the caller passes along with a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Arbitrary)]
pub enum Claim {
    /// The size of the buffer's data.
    #[default]
    Size,
    /// The buffer's capacity, whatever its position.
    Capacity,
    /// The tensor's size, whatever the buffer's.
    Tensor,
}
