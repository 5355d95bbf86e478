//! Every bound on a case, and on what the fuzzer draws.

/// Bytes in a case file or artifact.
pub const CASE_BYTES: usize = 1 << 20;
/// Steps in a case, counting those inside races.
pub const STEPS: usize = 1000;
/// Bytes in a user's model or data file, and in a model's mapping with its offset. A flatbuffer cannot be larger.
pub const FILE_BYTES: u64 = 1 << 31;
/// Bytes in all the buffers that are alive at one time.
pub const BUFFER_BYTES: u64 = 1 << 30;
/// Elements in a Java array.
pub const ARRAY_ELEMENTS: u64 = 1 << 26;
/// Values in all the lists of one invoke.
pub const VALUES: usize = 4096;
/// Rounds of one race.
pub const ROUNDS: u32 = 1_000_000;
/// Thread counts for which creating an interpreter must succeed.
pub const THREADS: std::ops::RangeInclusive<i32> = -1..=16;

/// Steps in a case that the fuzzer makes.
pub const FUZZ_STEPS: usize = 48;
/// Rounds of a race that the fuzzer makes.
pub const FUZZ_ROUNDS: u32 = 3;
/// Rounds of a race in which the fuzzer runs two interpreters side by side.
pub const FUZZ_LONG_ROUNDS: u32 = 200;
/// Elements in the largest input of a case with such a race.
pub const FUZZ_LONG_RACE_ELEMENTS: u32 = 32;
/// Bytes in the largest buffer that the fuzzer makes.
pub const FUZZ_BUFFER_BYTES: u64 = 1 << 22;
/// The product of the elements of an operator model's inputs, and of the values that are sizes.
pub const FUZZ_WORK: u64 = 1 << 21;
