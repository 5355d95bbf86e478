//! Every bound on a case, and on what the fuzzer draws.

/// Bytes in a case file or artifact.
pub const CASE_BYTES: usize = 1 << 20;
/// Steps in a case, counting those inside races.
pub const STEPS: usize = 1000;
/// Dimensions in a shape.
pub const RANK: usize = 16;
/// Elements in an input of a synthesised model.
pub const MODEL_ELEMENTS: u64 = 1 << 28;
/// Channels into a synthesised convolution, whose weights grow with them.
pub const CONV_CHANNELS: i32 = 4096;
/// Bytes in a user's model or data file, and in a model's mapping with its offset. A flatbuffer cannot be larger.
pub const FILE_BYTES: u64 = 1 << 31;
/// Bytes in all the buffers that are alive at one time.
pub const BUFFER_BYTES: u64 = 1 << 30;
/// Elements in a Java array.
pub const ARRAY_ELEMENTS: u64 = 1 << 26;
/// Bytes in the name of a synthesised tensor.
pub const NAME_BYTES: usize = 2000;
/// Values in all the lists of one invoke.
pub const VALUES: usize = 4096;
/// Edits in a variant of an operator model.
pub const EDITS: usize = 16;
/// Rounds of one race.
pub const ROUNDS: u32 = 1_000_000;
/// Thread counts for which creating an interpreter must succeed.
pub const THREADS: std::ops::RangeInclusive<i32> = -1..=16;
/// Elements of each output that are compared with the known arithmetic, spread over the tensor.
pub const CHECKED_ELEMENTS: usize = 64;

/// Steps in a case that the fuzzer makes.
pub const FUZZ_STEPS: usize = 48;
/// Edits in a variant that the fuzzer makes.
pub const FUZZ_EDITS: usize = 8;
/// Operators in a composed model that the fuzzer makes, counting those in branches and loops.
pub const FUZZ_OPERATORS: std::ops::RangeInclusive<usize> = 2..=10;
/// Rounds of a race that the fuzzer makes.
pub const FUZZ_ROUNDS: u32 = 3;
/// Rounds of a race in which the fuzzer runs two interpreters side by side.
pub const FUZZ_LONG_ROUNDS: u32 = 200;
/// Elements in the largest input of a case with such a race.
pub const FUZZ_LONG_RACE_ELEMENTS: u32 = 32;
/// Elements in the largest tensor that the fuzzer allocates.
pub const FUZZ_ELEMENTS: u64 = 1 << 16;
/// Bytes in the largest buffer that the fuzzer makes.
pub const FUZZ_BUFFER_BYTES: u64 = 1 << 22;
/// Elements in an input of an operator model that the fuzzer allocates.
pub const FUZZ_OPERAND_ELEMENTS: u64 = 1 << 12;
/// The product of those inputs' elements, and of the values that are sizes.
pub const FUZZ_WORK: u64 = 1 << 21;
/// Multiplications and copies, roughly, in one invoke of a composed model that the fuzzer allocates.
pub const FUZZ_COMPOSED_WORK: u64 = 1 << 19;
/// Elements that the fuzzer may always give an input of a composed model, though its operators do not fit them.
pub const FUZZ_MISFIT_ELEMENTS: u64 = 1 << 8;

/// The elements of a shape, as work. An empty dimension does not shorten the loops around it.
pub(crate) fn loop_steps(shape: &[i32]) -> u64 {
    shape.iter().map(|&size| u64::try_from(size).unwrap_or(u64::MAX).max(1)).fold(1, u64::saturating_mul)
}
