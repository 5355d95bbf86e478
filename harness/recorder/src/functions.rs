//! The table of the functions that the recorder stands in for. Each takes at most six integers or pointers.

use std::ffi::CStr;

use super::c_api::{model, options, session, tensor};
use super::entry::Entry;
use super::interpose::export;

/// How a function says that it refused.
#[derive(Clone, Copy)]
pub(crate) enum Returns {
    /// With anything but 0.
    Status,
    /// With null.
    Pointer,
    /// It never does.
    Other,
}

pub(crate) struct Row {
    pub(crate) function: Function,
    /// With a final zero.
    name: &'static str,
    pub(crate) returns: Returns,
    /// Records a call that the program makes, and passes it on.
    pub(crate) watch: fn(&Entry) -> usize,
}

macro_rules! table {
    ($($name:ident -> $returns:ident, $watch:path;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names, reason = "these are the library's own names")]
        pub(crate) enum Function {
            $($name,)*
        }

        pub(crate) const TABLE: &[Row] = &[$(Row {
            function: Function::$name,
            name: concat!(stringify!($name), "\0"),
            returns: Returns::$returns,
            watch: $watch,
        },)*];

        $(export!($name, Function::$name as usize);)*
    };
}

table! {
    TfLiteModelCreate -> Pointer, model::load_from_memory;
    TfLiteModelCreateWithErrorReporter -> Pointer, model::load_from_memory;
    TfLiteModelCreateFromFile -> Pointer, model::load_from_file;
    TfLiteModelCreateFromFileWithErrorReporter -> Pointer, model::load_from_file;
    TfLiteModelDelete -> Other, model::delete;

    TfLiteInterpreterOptionsCopy -> Pointer, options::copy;
    TfLiteInterpreterOptionsDelete -> Other, options::delete;
    TfLiteInterpreterOptionsSetNumThreads -> Other, options::set_threads;
    TfLiteInterpreterOptionsEnableCancellation -> Status, options::enable_cancellation;
    TfLiteInterpreterOptionsAddDelegate -> Other, options::add_delegate;
    TfLiteXNNPackDelegateCreate -> Pointer, options::create_xnnpack;
    TfLiteXNNPackDelegateDelete -> Other, options::delete_xnnpack;

    TfLiteInterpreterCreate -> Pointer, session::create_interpreter;
    TfLiteInterpreterCreateWithSelectedOps -> Pointer, session::create_interpreter;
    TfLiteInterpreterResizeInputTensor -> Status, session::resize;
    TfLiteInterpreterAllocateTensors -> Status, session::allocate;
    TfLiteInterpreterModifyGraphWithDelegate -> Status, session::allocate;
    TfLiteInterpreterInvoke -> Status, session::invoke;
    TfLiteInterpreterCancel -> Status, session::cancel;
    TfLiteInterpreterDelete -> Other, session::delete;
    TfLiteInterpreterResetVariableTensors -> Status, session::inspect;
    TfLiteInterpreterGetInputTensorCount -> Other, session::inspect;
    TfLiteInterpreterGetOutputTensorCount -> Other, session::inspect;
    TfLiteInterpreterGetSignatureCount -> Other, session::inspect;
    TfLiteInterpreterGetSignatureKey -> Pointer, session::inspect;
    TfLiteInterpreterGetInputTensor -> Pointer, tensor::get_input;
    TfLiteInterpreterGetOutputTensor -> Pointer, tensor::get_output;
    TfLiteInterpreterGetTensor -> Pointer, tensor::get_any;
    TfLiteInterpreterGetVariableTensor -> Pointer, tensor::get_any;

    TfLiteInterpreterGetSignatureRunner -> Pointer, session::open_runner;
    TfLiteSignatureRunnerResizeInputTensor -> Status, session::resize;
    TfLiteSignatureRunnerAllocateTensors -> Status, session::allocate;
    TfLiteSignatureRunnerInvoke -> Status, session::invoke;
    TfLiteSignatureRunnerCancel -> Status, session::cancel;
    TfLiteSignatureRunnerDelete -> Other, session::delete;
    TfLiteSignatureRunnerGetInputCount -> Other, session::inspect;
    TfLiteSignatureRunnerGetOutputCount -> Other, session::inspect;
    TfLiteSignatureRunnerGetInputName -> Pointer, session::inspect;
    TfLiteSignatureRunnerGetOutputName -> Pointer, session::inspect;
    TfLiteSignatureRunnerGetInputTensor -> Pointer, tensor::get_input;
    TfLiteSignatureRunnerGetOutputTensor -> Pointer, tensor::get_output;

    TfLiteAsyncSignatureRunnerGetInputTensor -> Pointer, tensor::get_unwatched;
    TfLiteAsyncSignatureRunnerGetOutputTensor -> Pointer, tensor::get_unwatched;
    TfLiteAsyncSignatureRunnerGetTensor -> Pointer, tensor::get_unwatched;

    TfLiteTensorCopyFromBuffer -> Status, tensor::copy_in;
    TfLiteTensorCopyToBuffer -> Status, tensor::copy_out;
    TfLiteTensorData -> Pointer, tensor::take_view;
    TfLiteTensorType -> Other, tensor::inspect;
    TfLiteTensorNumDims -> Other, tensor::inspect;
    TfLiteTensorDim -> Other, tensor::inspect;
    TfLiteTensorByteSize -> Other, tensor::inspect;
    TfLiteTensorName -> Other, tensor::inspect;
    TfLiteTensorQuantizationParams -> Other, tensor::inspect;
}

impl Function {
    pub(crate) fn named(name: &CStr) -> Option<Function> {
        TABLE.iter().find(|row| row.name.as_bytes() == name.to_bytes_with_nul()).map(|row| row.function)
    }

    pub(crate) fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().name.trim_end_matches('\0')
    }

    pub(crate) fn symbol(self) -> &'static CStr {
        CStr::from_bytes_with_nul(self.row().name.as_bytes()).expect("the table ends each name with a zero")
    }
}
