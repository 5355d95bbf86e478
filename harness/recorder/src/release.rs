//! Remembers who last unmapped memory, so that a call which finds its buffer or its model gone can name the cause.
//!
//! With `--guard`, freeing a block unmaps it, and so comes here too.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use case::BufferFacts;
use nix::libc;
use trace::{Call, Kind, Number};

use super::recorder::{self, Recorder};
use super::stack::{Caller, Stack};
use super::{IS_INSIDE, Inside, c_api, library};

const REMEMBERED: usize = 256;

#[derive(Clone)]
struct Release {
    addresses: Range<usize>,
    caller: Caller,
    /// The latest call that had begun by then.
    after: Number,
}

/// The newest is at `next - 1`. It has a fixed size, since an allocator may be the one that unmaps.
struct Recent {
    releases: [Option<Release>; REMEMBERED],
    next: usize,
}

/// Nobody waits for this lock. At worst a breach goes without its cause.
static RECENT: Mutex<Recent> = Mutex::new(Recent { releases: [const { None }; REMEMBERED], next: 0 });

/// A function of the C library's that the recorder hides.
struct Original(&'static CStr, AtomicUsize);

static MUNMAP: Original = Original(c"munmap", AtomicUsize::new(0));
static USABLE_SIZE: Original = Original(c"malloc_usable_size", AtomicUsize::new(0));

impl Original {
    fn address(&self) -> usize {
        if self.1.load(Relaxed) == 0 {
            self.1.store(library::find(libc::RTLD_NEXT, self.0).expect("the C library has it"), Relaxed);
        }
        self.1.load(Relaxed)
    }
}

/// A later search would clear the program's `dlerror`.
pub(crate) fn find_originals() {
    MUNMAP.address();
    USABLE_SIZE.address();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(address: *mut c_void, length: usize) -> c_int {
    if recorder::has_started() && !IS_INSIDE.get() {
        let _inside = Inside::enter();
        let addresses = address as usize..(address as usize).saturating_add(length);
        let release = Release { addresses, caller: Caller::with(Stack::here()), after: recorder::latest_call() };
        if let Ok(mut recent) = RECENT.try_lock() {
            let place = recent.next;
            recent.releases[place] = Some(release);
            recent.next = (place + 1) % REMEMBERED;
        }
    }
    type Munmap = unsafe extern "C" fn(*mut c_void, usize) -> c_int;
    // SAFETY: this is the caller's own call, to the function of that name.
    unsafe { std::mem::transmute::<usize, Munmap>(MUNMAP.address())(address, length) }
}

/// The C library's would take a guarded block for one of its own.
#[cfg(feature = "guard-heap")]
#[unsafe(no_mangle)]
unsafe extern "C" fn malloc_usable_size(block: *mut c_void) -> usize {
    type UsableSize = unsafe extern "C" fn(*mut c_void) -> usize;
    // SAFETY: the caller passes null or a live block, of one allocator or the other.
    unsafe {
        guard_heap::size_of_guarded(block)
            .unwrap_or_else(|| std::mem::transmute::<usize, UsableSize>(USABLE_SIZE.address())(block))
    }
}

fn latest_at(address: usize) -> Option<Release> {
    let recent = RECENT.try_lock().ok()?;
    let (newer, older) = recent.releases.split_at(recent.next);
    older.iter().chain(newer).flatten().rfind(|release| release.addresses.contains(&address)).cloned()
}

/// Whether the program itself has unmapped this address since that call began. It was then no longer a tensor's.
pub(crate) fn has_followed(call: Number, address: usize) -> bool {
    latest_at(address).is_some_and(|release| release.after >= call)
}

/// Writes the call that unmapped this address, if it is remembered. `object` is 0 for a buffer.
pub(crate) fn write_cause(recorder: &mut Recorder, kind: Kind, object: Number, address: usize) -> Option<Number> {
    let Release { addresses, caller, .. } = latest_at(address)?;
    let buffer = BufferFacts { address: addresses.start as u64, claimed: addresses.len() as u64, available: 0 };
    let call = Call { buffer, ..c_api::call(kind, object) };
    Some(recorder.write(call, "munmap or free", &caller, 0))
}
