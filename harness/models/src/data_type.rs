//! The types that a tensor of a synthesised model can be declared with.

use schema::TensorType;
use serde::{Deserialize, Serialize};

use super::element::Element;

/// Every `Element`, and then the types that only a variant has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum DataType {
    Float32,
    Uint8,
    Int8,
    Int16,
    Int32,
    Int64,
    Bool,
    Complex64,
    String,
    Float16,
    Float64,
    Uint16,
    Uint32,
    Uint64,
    Int4,
    Bfloat16,
}

impl From<Element> for DataType {
    fn from(element: Element) -> Self {
        match element {
            Element::Float32 => DataType::Float32,
            Element::Uint8 => DataType::Uint8,
            Element::Int8 => DataType::Int8,
            Element::Int16 => DataType::Int16,
            Element::Int32 => DataType::Int32,
            Element::Int64 => DataType::Int64,
            Element::Bool => DataType::Bool,
            Element::Complex64 => DataType::Complex64,
            Element::String => DataType::String,
        }
    }
}

impl DataType {
    pub(crate) fn in_schema(self) -> TensorType {
        match self {
            DataType::Float32 => TensorType::FLOAT32,
            DataType::Uint8 => TensorType::UINT8,
            DataType::Int8 => TensorType::INT8,
            DataType::Int16 => TensorType::INT16,
            DataType::Int32 => TensorType::INT32,
            DataType::Int64 => TensorType::INT64,
            DataType::Bool => TensorType::BOOL,
            DataType::Complex64 => TensorType::COMPLEX64,
            DataType::String => TensorType::STRING,
            DataType::Float16 => TensorType::FLOAT16,
            DataType::Float64 => TensorType::FLOAT64,
            DataType::Uint16 => TensorType::UINT16,
            DataType::Uint32 => TensorType::UINT32,
            DataType::Uint64 => TensorType::UINT64,
            DataType::Int4 => TensorType::INT4,
            DataType::Bfloat16 => TensorType::BFLOAT16,
        }
    }

    /// How its values are written. A type that is no `Element` gets the bytes of an integer that is large enough.
    pub(crate) fn written_as(self) -> Element {
        match self {
            DataType::Float32 => Element::Float32,
            DataType::Uint8 => Element::Uint8,
            DataType::Int8 | DataType::Int4 => Element::Int8,
            DataType::Int16 | DataType::Uint16 | DataType::Float16 | DataType::Bfloat16 => Element::Int16,
            DataType::Int32 | DataType::Uint32 => Element::Int32,
            DataType::Int64 | DataType::Uint64 | DataType::Float64 => Element::Int64,
            DataType::Bool => Element::Bool,
            DataType::Complex64 => Element::Complex64,
            DataType::String => Element::String,
        }
    }
}
