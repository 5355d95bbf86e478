//! The functions through which the hook in a Python program writes into its process's trace.

use std::ffi::{CStr, c_char};

use nix::libc;
use trace::{Number, Outcome, variables};

use super::{Inside, library, recorder};

/// A launcher may have replaced the PYTHONPATH that `watch` set. If this process is Python, puts the hook back.
pub(crate) fn restore_python_path() {
    let Some(hook) = std::env::var_os(variables::PYTHON_HOOK) else { return };
    let users = std::env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
    let folders = || users.iter().flat_map(std::env::split_paths);
    let is_first = folders().next().is_some_and(|folder| folder == hook);
    if is_first || library::find(libc::RTLD_DEFAULT, c"Py_Initialize").is_none() {
        return;
    }
    let others = folders().filter(|folder| *folder != hook);
    if let Ok(path) = std::env::join_paths(std::iter::once(hook.clone().into()).chain(others)) {
        // SAFETY: this runs as the program is loaded, before it has a second thread.
        unsafe { std::env::set_var("PYTHONPATH", path) };
    }
}

fn with_writer<T: Default>(work: impl FnOnce(&mut trace::Writer<memmap2::MmapMut>) -> T) -> T {
    let _inside = Inside::enter();
    recorder::with(|recorder| work(&mut recorder.writer)).unwrap_or_default()
}

/// Stores a text, and gives the number by which a call names it.
#[unsafe(no_mangle)]
unsafe extern "C" fn tflite_repro_text(text: *const u8, length: usize) -> u32 {
    // SAFETY: the caller passes that many bytes.
    let text = String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(text, length) });
    with_writer(|writer| writer.text(&text).into())
}

/// Writes a call that is laid out as `docs/trace.md` says, and gives its number.
#[unsafe(no_mangle)]
extern "C" fn tflite_repro_begin(slot: &[u8; 256]) -> Number {
    with_writer(|writer| match trace::decode_call(slot) {
        Some(call) => writer.begin(call),
        None => {
            writer.count_unchecked();
            0
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn tflite_repro_end(number: Number, outcome: u8) {
    with_writer(|writer| writer.end(number, Outcome::from_repr(outcome).unwrap_or(Outcome::Refused), 0));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tflite_repro_set_runtime(version: *const c_char, library: *const c_char) {
    // SAFETY: the caller passes two C strings.
    let [version, library] = [version, library].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    with_writer(|writer| writer.set_runtime(&version, &library));
}

#[unsafe(no_mangle)]
extern "C" fn tflite_repro_unchecked() {
    with_writer(trace::Writer::count_unchecked);
}
