//! Every bound on a synthesised model.

/// Dimensions in a shape.
pub const RANK: usize = 16;
/// Elements in an input of a synthesised model.
pub(crate) const MODEL_ELEMENTS: u64 = 1 << 28;
/// Channels into a synthesised convolution, whose weights grow with them.
pub(crate) const CONV_CHANNELS: i32 = 4096;
/// Bytes in the name of a synthesised tensor.
pub(crate) const NAME_BYTES: usize = 2000;
/// Edits in a variant of an operator model.
pub(crate) const EDITS: usize = 16;
/// Elements of each output that are compared with the known arithmetic, spread over the tensor.
pub(crate) const CHECKED_ELEMENTS: usize = 64;
/// Edits in a variant that the fuzzer makes.
pub(crate) const FUZZ_EDITS: usize = 8;
/// Operators in a composed model that the fuzzer makes, counting those in branches and loops.
pub const FUZZ_OPERATORS: std::ops::RangeInclusive<usize> = 2..=10;
/// Elements in the largest tensor that the fuzzer allocates.
pub const FUZZ_ELEMENTS: u64 = 1 << 16;
/// Elements in an input of an operator model that the fuzzer allocates.
pub const FUZZ_OPERAND_ELEMENTS: u64 = 1 << 12;
/// Multiplications and copies, roughly, in one invoke of a composed model that the fuzzer allocates.
pub(crate) const FUZZ_COMPOSED_WORK: u64 = 1 << 19;
/// Elements that the fuzzer may always give an input of a composed model, though its operators do not fit them.
pub(crate) const FUZZ_MISFIT_ELEMENTS: u64 = 1 << 8;

/// The elements of a shape, as work. An empty dimension does not shorten the loops around it.
pub fn loop_steps(shape: &[i32]) -> u64 {
    shape.iter().map(|&size| u64::try_from(size).unwrap_or(u64::MAX).max(1)).fold(1, u64::saturating_mul)
}
