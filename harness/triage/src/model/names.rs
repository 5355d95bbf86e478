//! The names that a report gives to operators and to the types of tensors.

use schema::{BuiltinOperator, TensorType};

pub(super) const LAST_OF_2_14: BuiltinOperator = BuiltinOperator::RIGHT_SHIFT;

/// With the size of an element in bytes, where that is a fixed and whole number.
pub(super) fn element(code: u64) -> (&'static str, Option<u64>) {
    match TensorType::from_code(code) {
        Some(TensorType::FLOAT32) => ("float32", Some(4)),
        Some(TensorType::FLOAT16) => ("float16", Some(2)),
        Some(TensorType::INT32) => ("int32", Some(4)),
        Some(TensorType::UINT8) => ("uint8", Some(1)),
        Some(TensorType::INT64) => ("int64", Some(8)),
        Some(TensorType::STRING) => ("string", None),
        Some(TensorType::BOOL) => ("bool", Some(1)),
        Some(TensorType::INT16) => ("int16", Some(2)),
        Some(TensorType::COMPLEX64) => ("complex64", Some(8)),
        Some(TensorType::INT8) => ("int8", Some(1)),
        Some(TensorType::FLOAT64) => ("float64", Some(8)),
        Some(TensorType::COMPLEX128) => ("complex128", Some(16)),
        Some(TensorType::UINT64) => ("uint64", Some(8)),
        Some(TensorType::RESOURCE) => ("resource", None),
        Some(TensorType::VARIANT) => ("variant", None),
        Some(TensorType::UINT32) => ("uint32", Some(4)),
        Some(TensorType::UINT16) => ("uint16", Some(2)),
        Some(TensorType::INT4) => ("int4", None),
        Some(TensorType::BFLOAT16) => ("bfloat16", Some(2)),
        _ => ("unknown", None),
    }
}
