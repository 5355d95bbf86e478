//! LiteRT 2's C API, loaded at run time from `libLiteRt.so`. These are its declarations from 2.1.6 on.

use std::ffi::{c_char, c_int, c_void};
use std::path::Path;

use crate::Error;
use crate::library::{Object, functions};

/// `LITERT_TENSOR_MAX_RANK`
const MAX_RANK: usize = 8;

/// `LiteRtLayout`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    /// The rank in the low 7 bits, and then whether it has strides.
    bits: u32,
    dimensions: [i32; MAX_RANK],
    strides: [u32; MAX_RANK],
}

impl Layout {
    /// `None` for a rank that the type cannot hold.
    pub(crate) fn shape(&self) -> Option<&[i32]> {
        self.dimensions.get(..self.bits as usize & 0x7f)
    }
}

/// `LiteRtRankedTensorType`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct TensorType {
    /// It has the numbers of `TfLiteType`.
    pub(crate) element: c_int,
    pub(crate) layout: Layout,
}

/// `LiteRtStatus`, which is 0 for success.
pub(crate) type Status = c_int;
pub(crate) type Deleter = extern "C" fn(*mut c_void);

functions!(Api {
    create_environment = "LiteRtCreateEnvironment"(c_int, *const c_void, *mut Object) -> Status;
    destroy_environment = "LiteRtDestroyEnvironment"(Object);
    create_model = "LiteRtCreateModelFromBuffer"(Object, *const u8, usize, *mut Object) -> Status;
    destroy_model = "LiteRtDestroyModel"(Object);
    signature = "LiteRtGetModelSignature"(Object, usize, *mut Object) -> Status;
    input_count = "LiteRtGetNumSignatureInputs"(Object, *mut usize) -> Status;
    output_count = "LiteRtGetNumSignatureOutputs"(Object, *mut usize) -> Status;
    input = "LiteRtGetSignatureInputTensorByIndex"(Object, usize, *mut Object) -> Status;
    output = "LiteRtGetSignatureOutputTensorByIndex"(Object, usize, *mut Object) -> Status;
    tensor_type = "LiteRtGetRankedTensorType"(Object, *mut TensorType) -> Status;
    create_options = "LiteRtCreateOptions"(*mut Object) -> Status;
    set_accelerators = "LiteRtSetOptionsHardwareAccelerators"(Object, c_int) -> Status;
    create_opaque_options = "LiteRtCreateOpaqueOptions"(*const c_char, *const c_char, Deleter, *mut Object) -> Status;
    add_opaque_options = "LiteRtAddOpaqueOptions"(Object, Object) -> Status;
    compile = "LiteRtCreateCompiledModel"(Object, Object, Object, *mut Object) -> Status;
    destroy_compiled = "LiteRtDestroyCompiledModel"(Object);
    resize = "LiteRtCompiledModelResizeInputTensorNonStrict"(Object, usize, usize, *const c_int, usize) -> Status;
    input_layout = "LiteRtGetCompiledModelInputTensorLayout"(Object, usize, usize, *mut Layout) -> Status;
    output_layouts = "LiteRtGetCompiledModelOutputTensorLayouts"(Object, usize, usize, *mut Layout, bool) -> Status;
    input_requirements = "LiteRtGetCompiledModelInputBufferRequirements"(Object, usize, usize, *mut Object) -> Status;
    output_requirements = "LiteRtGetCompiledModelOutputBufferRequirements"(Object, usize, usize, *mut Object) -> Status;
    run = "LiteRtRunCompiledModel"(Object, usize, usize, *const Object, usize, *const Object) -> Status;
    create_buffer =
        "LiteRtCreateManagedTensorBufferFromRequirements"(Object, *const TensorType, Object, *mut Object) -> Status;
    wrap = "LiteRtCreateTensorBufferFromHostMemory"(*const TensorType, *mut u8, usize, Option<Deleter>, *mut Object) -> Status;
    packed_size = "LiteRtGetTensorBufferPackedSize"(Object, *mut usize) -> Status;
    lock = "LiteRtLockTensorBuffer"(Object, *mut *mut c_void, c_int) -> Status;
    unlock = "LiteRtUnlockTensorBuffer"(Object) -> Status;
    destroy_buffer = "LiteRtDestroyTensorBuffer"(Object);
});

/// The library of one wheel. It is never closed.
pub(crate) struct LiteRt {
    pub(crate) api: Api,
    pub(crate) path: String,
    pub(crate) version: String,
}

impl LiteRt {
    /// `package` is the wheel's folder `ai_edge_litert`.
    pub(crate) fn open(package: &Path) -> Result<Self, Error> {
        let path = package.join("libLiteRt.so");
        // SAFETY: running the chosen runtime's code, its initialisers included, is this crate's job.
        let code = unsafe { libloading::Library::new(path.as_os_str()) }?;
        // The library does not know its own version.
        let about = std::fs::read_to_string(package.join("__init__.py"))?;
        let version = about.lines().find_map(|line| line.strip_prefix("__version__ = ")).unwrap_or_default();
        Ok(LiteRt {
            api: Api::load(&*std::mem::ManuallyDrop::new(code))?,
            path: path.display().to_string(),
            version: version.trim_matches('"').into(),
        })
    }
}

/// What a call that returns its result through a pointer gave, if it succeeded.
pub(crate) fn result<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Option<T> {
    let mut value = T::default();
    (call(&raw mut value) == 0).then_some(value)
}
