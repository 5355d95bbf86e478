//! An app's own Android library. The loader is in C, in the folder `android`, since the bundles' programs need it too.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use case::protocol::{ANDROID_NAME, Event};
use case::{Cores, Phone};

use crate::library::Exports;
use crate::{Error, Library};

/// `Phone` of `android.h`.
#[repr(C)]
struct CPhone {
    cores: c_int,
    keeps_freed_blocks: bool,
    failing_allocation: u32,
}

unsafe extern "C" {
    fn android_load(path: *const c_char);
    fn android_through_c_api(name: *const c_char) -> *mut c_void;
    fn android_through_jni(name: *const c_char) -> *mut c_void;
    safe fn android_base_of(address: usize) -> usize;
    safe fn android_set_phone(phone: CPhone);
}

static IS_LOADED: AtomicBool = AtomicBool::new(false);

/// The loader has failed, which is never a finding.
#[unsafe(no_mangle)]
unsafe extern "C" fn android_give_up(why: *const c_char) -> ! {
    // SAFETY: the loader passes a string.
    super::emit(&Event::Error(unsafe { CStr::from_ptr(why) }.to_string_lossy().into_owned()));
    super::exit_now()
}

struct Functions(unsafe extern "C" fn(*const c_char) -> *mut c_void);

impl Exports for Functions {
    fn find(&self, name: &'static str) -> Result<NonNull<c_void>, Error> {
        let c_name = CString::new(name).expect("a function's name has no NUL");
        // SAFETY: the library is loaded, and the name is a string.
        NonNull::new(unsafe { (self.0)(c_name.as_ptr()) }).ok_or(Error::NoFunction(name))
    }
}

pub(super) fn load(through_jni: bool) -> Result<Library, Error> {
    let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let path = std::env::split_paths(&folders).next().unwrap_or_default().join(ANDROID_NAME);
    let path = CString::new(path.into_os_string().into_vec()).map_err(std::io::Error::from)?;
    guard_heap::allow_xnnpack_to_read_on();
    // SAFETY: running the chosen library's code, its initialisers included, is this crate's job.
    super::unguarded(|| unsafe { android_load(path.as_ptr()) });
    IS_LOADED.store(true, Ordering::Relaxed);
    Library::of(&Functions(if through_jni { android_through_jni } else { android_through_c_api }))
}

pub(super) fn is_loaded() -> bool {
    IS_LOADED.load(Ordering::Relaxed)
}

pub(super) fn set_phone(Phone { cores, keeps_freed_blocks, failing_allocation }: Phone) {
    let cores = match cores {
        Cores::OfThisMachine => 0,
        Cores::OfTwoKinds => 1,
        Cores::BigOnesOffline => 2,
    };
    android_set_phone(CPhone {
        cores,
        keeps_freed_blocks,
        failing_allocation: failing_allocation.map_or(0, u32::from),
    });
}

/// The library's name and address, if it holds this address. Allocates nothing.
pub(super) fn module_at(address: usize) -> Option<(&'static str, usize)> {
    Some((ANDROID_NAME, android_base_of(address))).filter(|&(_, base)| base != 0)
}
