//! The recorder: a shared library that `watch` preloads into a user's program, to write its calls into a trace.
//!
//! It exports the C API's functions under their own names, and hands out stand-ins through `dlsym`. Each passes its
//! call on to the real library unchanged. `docs/recorder.md` says what it sees and what it cannot.

mod c_api;
mod entry;
mod fault;
mod fork;
mod functions;
mod hooks;
mod interpose;
mod library;
mod loaded;
mod memory;
mod model;
mod recorder;
mod release;
mod sessions;
mod stack;

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::OnceLock;

use trace::variables;

/// The recorder has a heap of its own. So it leaves the program's blocks where they would have been, and still works
/// in a signal handler after the program has damaged `malloc`.
#[global_allocator]
static HEAP: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

/// What `watch` asks for.
struct Settings {
    traces: PathBuf,
    loaded: Option<PathBuf>,
    keeps_data: bool,
}

/// `None` when the program was not started by `watch`. Then nothing is recorded.
fn settings() -> Option<&'static Settings> {
    static SETTINGS: OnceLock<Option<Settings>> = OnceLock::new();
    let read = || {
        Some(Settings {
            traces: std::env::var_os(variables::TRACES)?.into(),
            loaded: std::env::var_os(variables::LOADED).map(PathBuf::from),
            keeps_data: std::env::var_os(variables::KEEP_DATA).is_some(),
        })
    };
    SETTINGS.get_or_init(read).as_ref()
}

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// While one is alive, this thread is in the recorder or in a call that it passed on. What the thread calls from there
/// is not the program's doing.
struct Inside {
    was_inside: bool,
}

impl Inside {
    fn enter() -> Self {
        Inside { was_inside: IS_INSIDE.replace(true) }
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(self.was_inside);
    }
}

extern "C" fn on_load() {
    // The user's library may hold XNNPACK.
    #[cfg(feature = "guard-heap")]
    guard_heap::allow_xnnpack_to_read_on();
    release::find_originals();
    memory::find_sanitizer();
    fork::follow();
    hooks::restore_python_path();
    loaded::note_all();
}

extern "C" fn on_exit() {
    loaded::note_all();
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;
