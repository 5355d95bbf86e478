//! Settings of libFuzzer and ASan that can be made only through symbols. `fuzz/build.rs` has the linker's part.

use std::ffi::{CStr, c_char, c_int};

/// Gives a fuzzer default flags for libFuzzer and default options for ASan. Those of its caller override both.
#[macro_export]
macro_rules! fuzzer_defaults {
    ($flags:expr, $asan_options:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn __asan_default_options() -> *const std::ffi::c_char {
            $asan_options.as_ptr()
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn __wrap_LLVMFuzzerInitialize(
            count: *mut std::ffi::c_int,
            words: *mut *const *const std::ffi::c_char,
        ) -> isize {
            unsafe extern "C" {
                fn __real_LLVMFuzzerInitialize(
                    count: *mut std::ffi::c_int,
                    words: *mut *const *const std::ffi::c_char,
                ) -> isize;
            }
            // SAFETY: libFuzzer passes its command line, and reads it only after this call.
            unsafe {
                $crate::libfuzzer::insert_flags(&mut *count, &mut *words, $flags);
                __real_LLVMFuzzerInitialize(count, words)
            }
        }
    };
}

/// Puts `flags` just after the program's name.
///
/// # Safety
/// `count` and `words` are the arguments of `main`.
#[doc(hidden)]
pub unsafe fn insert_flags(count: &mut c_int, words: &mut *const *const c_char, flags: &[&'static CStr]) {
    // SAFETY: a null pointer follows the last word.
    let mut all = unsafe { std::slice::from_raw_parts(*words, *count as usize + 1) }.to_vec();
    all.splice(1..1, flags.iter().map(|flag| flag.as_ptr()));
    *count += flags.len() as c_int;
    *words = all.leak().as_ptr();
}

/// Stands in for libFuzzer's record of each comparison, which only its own mutators read.
#[unsafe(no_mangle)]
extern "C" fn tflite_repro_ignore_trace() {}
