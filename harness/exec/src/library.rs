//! TFLite's C API, loaded at run time.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use models::Element;
use nix::libc;

use crate::Error;
use crate::resolver::Resolver;

/// Any of the API's opaque objects.
pub(crate) type Object = *mut c_void;

/// `TfLiteXNNPackDelegateOptions`. It grows with each release but has always begun with the thread count,
/// and has been too large for registers since 2.12. The room after the count takes any release's fields.
#[repr(C, align(8))]
pub(crate) struct XnnpackOptions {
    pub(crate) threads: i32,
    rest: std::mem::MaybeUninit<[u8; 252]>,
}

/// A library that stays loaded.
pub(crate) trait Exports {
    fn find(&self, name: &'static str) -> Result<NonNull<c_void>, Error>;
}

impl Exports for libloading::Library {
    fn find(&self, name: &'static str) -> Result<NonNull<c_void>, Error> {
        // SAFETY: a symbol is an address.
        NonNull::new(*unsafe { self.get(name) }?).ok_or(Error::NoFunction(name))
    }
}

/// Declares a table of a library's functions, and its `load`.
macro_rules! functions {
    ($table:ident { $($field:ident = $symbol:literal ($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        pub(crate) struct $table {
            $(pub(crate) $field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            pub(crate) fn load(library: &dyn $crate::library::Exports) -> Result<Self, $crate::Error> {
                // SAFETY: each type is the one in the library's headers, and the caller keeps the code loaded.
                unsafe {
                    Ok($table {
                        $($field: std::mem::transmute::<
                            std::ptr::NonNull<std::ffi::c_void>,
                            unsafe extern "C" fn($($argument),*) $(-> $result)?,
                        >(library.find($symbol)?),)*
                    })
                }
            }
        }
    };
}

pub(crate) use functions;

functions!(Core {
    version = "TfLiteVersion"() -> *const c_char;
    model_create = "TfLiteModelCreate"(*const u8, usize) -> Object;
    model_delete = "TfLiteModelDelete"(Object);
    options_create = "TfLiteInterpreterOptionsCreate"() -> Object;
    options_delete = "TfLiteInterpreterOptionsDelete"(Object);
    set_threads = "TfLiteInterpreterOptionsSetNumThreads"(Object, i32);
    add_delegate = "TfLiteInterpreterOptionsAddDelegate"(Object, Object);
    create = "TfLiteInterpreterCreate"(Object, Object) -> Object;
    delete = "TfLiteInterpreterDelete"(Object);
    input_count = "TfLiteInterpreterGetInputTensorCount"(Object) -> i32;
    output_count = "TfLiteInterpreterGetOutputTensorCount"(Object) -> i32;
    input = "TfLiteInterpreterGetInputTensor"(Object, i32) -> Object;
    output = "TfLiteInterpreterGetOutputTensor"(Object, i32) -> Object;
    resize = "TfLiteInterpreterResizeInputTensor"(Object, i32, *const c_int, i32) -> c_int;
    allocate = "TfLiteInterpreterAllocateTensors"(Object) -> c_int;
    invoke = "TfLiteInterpreterInvoke"(Object) -> c_int;
    element = "TfLiteTensorType"(Object) -> c_int;
    rank = "TfLiteTensorNumDims"(Object) -> i32;
    dimension = "TfLiteTensorDim"(Object, i32) -> i32;
    bytes = "TfLiteTensorByteSize"(Object) -> usize;
    data = "TfLiteTensorData"(Object) -> *mut u8;
    copy_in = "TfLiteTensorCopyFromBuffer"(Object, *const u8, usize) -> c_int;
    copy_out = "TfLiteTensorCopyToBuffer"(Object, *mut u8, usize) -> c_int;
});

functions!(Runners {
    count = "TfLiteInterpreterGetSignatureCount"(Object) -> i32;
    key = "TfLiteInterpreterGetSignatureKey"(Object, i32) -> *const c_char;
    open = "TfLiteInterpreterGetSignatureRunner"(Object, *const c_char) -> Object;
    delete = "TfLiteSignatureRunnerDelete"(Object);
    input_count = "TfLiteSignatureRunnerGetInputCount"(Object) -> usize;
    output_count = "TfLiteSignatureRunnerGetOutputCount"(Object) -> usize;
    input_name = "TfLiteSignatureRunnerGetInputName"(Object, i32) -> *const c_char;
    output_name = "TfLiteSignatureRunnerGetOutputName"(Object, i32) -> *const c_char;
    input = "TfLiteSignatureRunnerGetInputTensor"(Object, *const c_char) -> Object;
    output = "TfLiteSignatureRunnerGetOutputTensor"(Object, *const c_char) -> Object;
    resize = "TfLiteSignatureRunnerResizeInputTensor"(Object, *const c_char, *const c_int, i32) -> c_int;
    allocate = "TfLiteSignatureRunnerAllocateTensors"(Object) -> c_int;
    invoke = "TfLiteSignatureRunnerInvoke"(Object) -> c_int;
});

functions!(Cancellation {
    enable = "TfLiteInterpreterOptionsEnableCancellation"(Object, bool) -> c_int;
    cancel = "TfLiteInterpreterCancel"(Object) -> c_int;
    cancel_runner = "TfLiteSignatureRunnerCancel"(Object) -> c_int;
});

functions!(Xnnpack {
    defaults = "TfLiteXNNPackDelegateOptionsDefault"() -> XnnpackOptions;
    create = "TfLiteXNNPackDelegateCreate"(*const XnnpackOptions) -> Object;
    delete = "TfLiteXNNPackDelegateDelete"(Object);
});

/// A loaded runtime. The optional parts are those that some releases or builds lack.
pub struct Library {
    pub(crate) core: Core,
    pub(crate) runners: Option<Runners>,
    pub(crate) cancellation: Option<Cancellation>,
    pub(crate) xnnpack: Option<Xnnpack>,
    resolver: Option<Resolver>,
    resolves_operators: AtomicBool,
}

impl Library {
    pub fn open(name: impl AsRef<OsStr>) -> Result<Self, Error> {
        // SAFETY: running the chosen runtime's code, its initialisers included, is this crate's job.
        let code = unsafe { libloading::Library::new(name.as_ref()) }?;
        // Never closed: the runtime's threads and destructors may outlive a case.
        let mut library = Library::of(&*std::mem::ManuallyDrop::new(code))?;
        // Older releases return their XNNPACK options in registers, which `XnnpackOptions` does not describe.
        let release: Vec<u32> = library.version().split('.').map_while(|part| part.parse().ok()).collect();
        library.xnnpack.take_if(|_| release < vec![2, 12]);
        Ok(library)
    }

    pub(crate) fn of(code: &dyn Exports) -> Result<Self, Error> {
        Ok(Library {
            core: Core::load(code)?,
            runners: Runners::load(code).ok(),
            cancellation: Cancellation::load(code).ok(),
            xnnpack: Xnnpack::load(code).ok(),
            resolver: Resolver::load(code).ok(),
            resolves_operators: AtomicBool::new(false),
        })
    }

    /// Whether the `c` binding resolves operators itself from now on, which is quicker than what an app does.
    /// Only for a library that applies no delegate unasked, since that would then be left out.
    pub fn resolve_operators(&self, on: bool) {
        self.resolves_operators.store(on, Ordering::Relaxed);
    }

    pub(crate) fn resolver(&self) -> Option<&Resolver> {
        self.resolver.as_ref().filter(|_| self.resolves_operators.load(Ordering::Relaxed))
    }

    /// Whether a case can ask for the XNNPACK delegate.
    pub fn has_xnnpack(&self) -> bool {
        self.xnnpack.is_some()
    }

    /// The file that was really loaded.
    pub fn path(&self) -> std::io::Result<std::path::PathBuf> {
        let (name, _) = module_at(self.core.invoke as usize).ok_or(std::io::ErrorKind::NotFound)?;
        std::fs::canonicalize(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name.to_bytes()))
    }

    pub(crate) fn version(&self) -> String {
        // SAFETY: TfLiteVersion returns a static string.
        unsafe { CStr::from_ptr((self.core.version)()) }.to_string_lossy().into_owned()
    }
}

/// The element type that a `TfLiteType` stands for, if cases know it.
pub(crate) fn element_of(code: c_int) -> Option<Element> {
    match code {
        1 => Some(Element::Float32),
        2 => Some(Element::Int32),
        3 => Some(Element::Uint8),
        4 => Some(Element::Int64),
        6 => Some(Element::Bool),
        7 => Some(Element::Int16),
        8 => Some(Element::Complex64),
        9 => Some(Element::Int8),
        _ => None,
    }
}

/// The file that holds the code at `address`, and the address at which it is loaded. Allocates nothing.
pub(crate) fn module_at(address: usize) -> Option<(&'static CStr, usize)> {
    // SAFETY: all zeros is a valid Dl_info; dladdr accepts any address; no library is ever unloaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| (CStr::from_ptr(info.dli_fname), info.dli_fbase as usize))
    }
}

/// Discards the line that TFLite prints for every refusal. libFuzzer, the sanitizers and Rust keep their output:
/// they took the stream at start-up, or write to the descriptor.
pub fn silence_library() {
    unsafe extern "C" {
        static mut stderr: *mut libc::FILE;
    }
    // SAFETY: glibc documents `stderr` as assignable, and the caller runs this before any case starts a thread.
    unsafe {
        let null = libc::fopen(c"/dev/null".as_ptr(), c"w".as_ptr());
        if !null.is_null() {
            stderr = null;
        }
    }
}

/// Kernels leak on their error paths. That is no crash, and looking for it costs a fuzzer most of its time.
#[unsafe(no_mangle)]
extern "C" fn __lsan_is_turned_off() -> c_int {
    1
}
