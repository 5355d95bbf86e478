//! The errors of the runtime, its delegates and its bindings that carry no sizes. The first that fits a line wins.

use super::saying::{Saying, error, model_error, size_error};
use crate::HypothesisId::*;
use crate::Language::{Dart, Java, Javascript, Python, Swift};
use crate::Phase::{Allocate, Copy, Invoke, Load};

/// The model's file, and the operators that it needs.
pub(super) const MODELS: &[Saying] = &[
    model_error(r"E?ncountered unresolved custom op: (?:edgetpu-custom-op|ethos-u|DISPATCH_OP)", &[MissingOp, DelegateFailed])
        .because("The model is compiled for an accelerator, and that accelerator's delegate was not applied.")
        .fix("Load the accelerator's delegate and pass it to the interpreter, or use the model that is not compiled for it."),
    model_error(
        r"D?idn(?:'|’)t find (?:op for builtin opcode|custom op for name)|E?ncountered (?:an )?unresolved custom op|(?:S?elect|R?egular) TensorFlow op(?:\(s\), included in the given model|s are not supported)|O?p builtin_code out of range|Missing registration for opcode_index|Op type not registered .* in binary running.*Node number|Unsupported custom op: ",
        &[MissingOp],
    ),
    model_error(r"TFLite: .*Status: unresolved-ops", &[MissingOp]).raised_by(Javascript),
    model_error(r"kTfLiteUnresolvedOps|Unsupported data type [0-9]+ in tensor|Model provided is schema version", &[MissingOp, ModelInvalid])
        .because("The model uses something that this runtime does not know."),
    model_error(r"can not be opened as a file descriptor; it is probably compressed", &[ModelCompressed]),
    model_error(r"The supplied buffer is not 4-bytes aligned", &[ModelMisaligned]),
    model_error(
        r"Asked to mmap .* over the length of file|Read of '.*' failed \(too few bytes|Constant buffer [0-9]+ specified an out of range offset|Custom Option Offset for opcode_index",
        &[ModelTruncated, ModelInvalid],
    )
    .because("The model points past the end of its own file."),
    model_error(
        r"not (?:encode )?a valid (?:TensorFlow ?Lite )?(?:model|[Ff]lat[Bb]uffer)|M?odel provided (?:has model identifier|must have at least)|No (?:subgraph|buffers) in the model|Tensor [0-9]+ (?:is invalidly specified in schema|has invalid (?:quantization|sparsity) parameters|specifies out of range buffer|is a variable tensor with buffer)|Did not get (?:operators or )?tensors (?:or operators )?in subgraph|quantized_dimension must be in range|num_scales must be 1 for per-layer|Quantization parameters has non-null scale|The model allocation is null/empty|Null pointer passed in as model|Invalid flatbuffer|Failed to verify (?:the )?flatbuffer",
        &[ModelInvalid],
    ),
    model_error(r"Model ByteBuffer should be either a MappedByteBuffer", &[ModelInvalid])
        .raised_by(Java)
        .because("The model was passed in a buffer that is null, on the Java heap, or in another byte order.")
        .fix("Map the file, or copy it into ByteBuffer.allocateDirect() with ByteOrder.nativeOrder()."),
    model_error(
        r"Could not open '[^']*(?:\.tflite|\.lite)'|(?:ValueError|ERROR): (?:Could not open '|Mmap of '.*failed)|Mmap of '.*' at offset|Cannot load model from path|(?:FileNotFound(?:Exception|Error)|Unable to (?:load asset|open file)|No such file or directory).*\.tflite",
        &[ModelInvalid],
    )
    .because("The model's file could not be opened at all: it is missing, empty or unreadable at that path.")
    .fix("Ship the file with the app, and pass the path that it has when the app runs."),
    model_error(
        r"requires specifying NormalizationOptions metadata|models require TFLite Model Metadata|Could not build model from the provided pre-loaded flatbuffer",
        &[ModelInvalid],
    )
    .because("The Task library or MediaPipe cannot use this file. They need a valid model that has metadata.")
    .fix("Add metadata to the model, or run it with the plain interpreter."),
];

/// Calls that came in the wrong order, on the wrong thread, or with a wrong argument.
pub(super) const STATES: &[Saying] = &[
    error(r"(?:must|should) run on the same thread where it was initialized", &[WrongThread]).during(Invoke),
    error(r"GpuDelegate invoke thread != prepare thread", &[WrongThread]).during(Invoke).warning(),
    error(
        r"Interpreter has already been closed|Internal error: (?:Invalid handle to|Found invalid handle)",
        &[ClosedDuringUse],
    )
    .raised_by(Java),
    error(r"(?:Interpreter|Tensor|Model|[Dd]elegate|Options) (?:is )?already (?:deleted|closed)", &[ClosedDuringUse]),
    error(r"has (?:already )?been (?:destroyed|closed)", &[ClosedDuringUse]).general(),
    error(
        r"(?:org\.tensorflow\.lite\.(?:NativeInterpreterWrapper|Tensor)[A-Za-z]*)[.'].* on a null object reference",
        &[ClosedDuringUse, SharedAcrossThreads],
    )
    .raised_by(Java)
    .because("close() sets the interpreter's own parts to null."),
    error(r"org\.tensorflow\.lite\.Interpreter(?:Api)?\..* on a null object reference", &[ModelInvalid, ClosedDuringUse])
        .raised_by(Java)
        .during(Invoke)
        .vague()
        .because("The app's interpreter is null: creating it failed earlier, or it was closed and cleared.")
        .fix("Find the earlier error from creating the interpreter, which the app may have caught and dropped."),
    error(r"There is at least 1 reference to internal data", &[StaleTensor, SharedAcrossThreads])
        .raised_by(Python)
        .because("An array still points into the interpreter: one that tensor() gave, or another thread's call.")
        .fix("Use get_tensor() and set_tensor(), which copy, or drop every array from tensor() before the next call."),
    error(r"Invoke called on model that is not ready|Non-persistent memory is not available", &[NotAllocated]).during(Invoke),
    error(r"C?annot set tensor: Tensor is unallocated", &[NotAllocated]).raised_by(Python).during(Copy),
    error(r"Tensor data is null\. Run allocate_tensors|ValueError: (?:Invalid tensor size\.|Tensor data is null)", &[NotAllocated])
        .raised_by(Python)
        .during(Copy)
        .because("The tensor has no data. An intermediate tensor has none either, unless all tensors are preserved."),
    error(r"Tensor hasn't been allocated", &[NotAllocated]).raised_by(Java).during(Copy),
    error(r"Must call allocateTensors\(\)|allocateTensorsRequired", &[NotAllocated]).raised_by(Swift).during(Invoke),
    error(r"Must call invoke\(\)|invokeInterpreterRequired", &[NotAllocated])
        .raised_by(Swift)
        .during(Copy)
        .because("An output has no data before the first run that succeeds."),
    error(r"Input tensor [0-9]+ lacks data", &[NotAllocated, ModelInvalid])
        .during(Invoke)
        .because("An operator's input has no memory: it was not allocated, or this runtime cannot find the model's weights."),
    error(r"called on (?:inconsistent model|model that is not consistent)", &[ModelInvalid, DelegateFailed])
        .vague()
        .because("An earlier error left the graph unusable. The log before it says which."),
    error(r"is disallowed when graph is immutable", &[DelegateFailed, FixedShape])
        .during(Allocate)
        .because("A delegate has fixed the graph's shapes.")
        .fix("Resize the inputs before the delegate is applied."),
    error(r"(?:simple_memory_arena|arena_planner)\.cc:[0-9]+ ", &[SharedAcrossThreads, OutOfMemory])
        .during(Allocate)
        .because("The plan of the tensors' memory is inconsistent, as when a second thread changes it."),
    error(r"Client requested cancel during", &[]).during(Invoke),
    error(
        r"Invalid (?:input|output) Tensor index|Invalid tensor index \(?-?[0-9]+\)?(?:,| exceeds) max|is not a valid name for any (?:input|output)|Input error: (?:Signature|input|output) .* not found|Invalid (?:signature_key provided|Input name \(|number of inputs provided for running)|SignatureDef signature_?[kK]ey (?:is None|should not be null)|Signature with key \(.*\) not found|Can not resize [0-9]+-th input for a model having|Invalid (?:input|output) Tensor Index",
        &[BadValue, OutputOrder],
    )
    .because("The call names a tensor or a signature that this model does not have.")
    .fix("List the model's inputs, outputs and signatures (`tflite-repro inspect`), and use those indices and names."),
    error(
        r"Input error: (?:Inputs|Outputs) should not be null|Null (?:in|out)puts are allowed only if|Array lengths cannot be 0|Input ByteBuffer is not a direct buffer|num_threads should (?:be )?>=",
        &[BadValue],
    )
    .because("The binding refused one of the call's arguments.")
    .fix("Pass what the message asks for."),
    error(
        r"OutOfMemoryError|MemoryError|Failed to allocate (?:a [0-9]+ byte|PyArray)|Malloc (?:to copy tensor|of buffer to hold copy .*) failed",
        &[OutOfMemory],
    )
    .general(),
    error(r"Arena size is too small for all buffers|Failed to (?:resize buffer\. Requested|allocate (?:tail|temp) memory)", &[OutOfMemory])
        .during(Allocate)
        .fix("Give the interpreter a larger tensor arena."),
];

/// Sizes, shapes and types that are refused with no two numbers to compare.
pub(super) const SHAPES: &[Saying] = &[
    size_error(
        r"C?annot convert between a TensorFlowLite tensor with type |D?ataType error: (?:cannot resolve DataType of|TensorFlowLite currently supports|DataType .* is not)|D?ataType \([0-9]+\) of input data does not match|Unexpected (?:in|out)put buffer type",
        &[ElementType],
    )
    .raised_by(Java)
    .during(Copy),
    size_error(r"Failed to convert (?:numpy )?value into readable tensor|Cannot use numpy array of type", &[ElementType])
        .raised_by(Python)
        .during(Copy),
    size_error(r"The input element is .* while tensor data type is", &[ElementType]).raised_by(Dart).during(Copy),
    size_error(r"Type mismatch for (?:in|out)put tensor|TFLite: .*(?:[Uu]nsupported|[Ii]nvalid) (?:input |output )?(?:data )?type", &[ElementType]),
    size_error(r"Mismatched lengths \([0-9]+ and [0-9]+\) in dimension", &[Rank])
        .raised_by(Java)
        .because("The rows of a Java array differ in length."),
    size_error(r"Cannot copy empty/scalar Tensors|Cannot write Java scalar to non-scalar Tensor", &[Rank]).raised_by(Java),
    size_error(
        r"Mobile SSD models are expected to have exactly|Expected (?:a model with|BoundingBoxProperties for)|Output tensor at index [0-9]+ is expected to have",
        &[DetectorHead, OutputOrder],
    )
    .during(Load)
    .because("The Task library or MediaPipe decodes only the outputs of its own family of models."),
    size_error(r"Attempting to resize (?:dimension [0-9]+ of tensor|a fixed-size tensor)", &[FixedShape])
        .during(Allocate)
        .because("The model does not declare that dimension as dynamic."),
    size_error(r"Given shapes, .* are not broadcastable|BytesRequired number of (?:elements|bytes) overflowed", &[FixedShape, NotResized])
        .during(Allocate)
        .because("An operator refused the shapes that it was given."),
    size_error(r"Label number [0-9]+ mismatch the shape on axis", &[ClassCount]).raised_by(Java),
    size_error(r"Only supports? loading ARGB_8888 bitmaps|The shape of a (?:RGB|grayscale) image should be", &[Channels, Rank]).raised_by(Java),
    size_error(r"The size of the array to be loaded does not match the specified shape", &[Resolution, Channels])
        .raised_by(Java)
        .because("The array has another number of values than the shape that it is loaded with."),
    size_error(r"Custom allocation is too small for tensor", &[BufferTooSmall]).during(Allocate),
];

/// What a kernel says of the values in a tensor.
pub(super) const VALUES: &[Saying] = &[error(
    r"(?:gather|gather_nd|scatter_nd) index out of bounds|Embedding Lookup(?: Sparse)?: index out of bounds|[a-z_]*indices_has_only_positive_elements was not true|Rsqrt is only defined for positive values|(?:POW does not support negative value|Integer power does not support negative value)|ERROR: Division by 0|Division by 0 ?Node number|stride value has to be non-zero",
    &[BadValue],
)
.during(Invoke)
.because("An operator refused a value in one of its inputs.")];

/// Libraries that do not load.
pub(super) const LIBRARIES: &[Saying] = &[
    error(r"Can not open OpenCL library on this device", &[DelegateFailed])
        .during(Load)
        .warning()
        .because("The GPU delegate found no OpenCL library. It then tries OpenGL, which takes fewer models."),
    error(
        r"(?:Failed|Unable) to load (?:external )?delegate from|Failed to load libhexagon_interface|Failed to fetch Hexagon NN version|Incompatible versions between interface library",
        &[DelegateFailed, LibraryNotLoaded],
    )
    .during(Load)
    .because("The delegate's library did not load, or did not find its device.")
    .fix("Install the delegate's library in the version that is built for this runtime, and check that the device is attached and may be opened."),
    error(r"Failed to lookup symbol.*(?:TfLite|LiteRt)", &[LibraryNotLoaded])
        .raised_by(Dart)
        .during(Load)
        .because("The process has no such function: the library is missing, too old, or stripped of its names.")
        .fix("Ship the library that matches the package. In an iOS release build, set Strip Style to Non-Global Symbols."),
    error(r"'[Tt]flite' could not be found|'react-native-fast-tflite' doesn't seem to be linked", &[LibraryNotLoaded])
        .raised_by(Javascript)
        .during(Load)
        .fix("Install the pods, and build the native app again. Expo Go cannot load native modules."),
    error(r"(?:cannot locate symbol|version .?(?:GLIBC|GLIBCXX|CXXABI)_[0-9.]+.? not found)", &[LibraryNotLoaded])
        .during(Load)
        .general()
        .because("The library needs a function that this system lacks, so it is built for a newer system.")
        .fix("Use a release of the runtime that supports this system's version, or raise the oldest version that you support."),
    error(
        r"Failed to load native TensorFlow Lite methods|Couldn't find TensorFlow Lite runtime's|TensorFlowLite: failed to load native library|You should declare a build dependency on (?:org\.tensorflow|com\.google\.android\.gms:play-services-tflite)|TfLite\.initialize\(?\)? .*(?:not|before)|No acceptable module com\.google\.android\.gms\.tflite",
        &[LibraryNotLoaded],
    )
    .raised_by(Java)
    .during(Load),
    error(
        r"UnsatisfiedLinkError|No implementation found for|dlopen failed|Failed to load dynamic library|cannot open shared object file|DllNotFoundException|EntryPointNotFoundException|DLL load failed|Library not loaded: |undefined symbol: |ImportError: |ModuleNotFoundError: |NoClassDefFoundError|ClassNotFoundException|NoSuchMethodError",
        &[LibraryNotLoaded],
    )
    .during(Load)
    .general(),
];

/// Delegates and accelerators.
pub(super) const DELEGATES: &[Saying] = &[
    error(r"Unsupported data type(?: in custom op handler)?: -?[0-9]+ ?Node number|Unsupported data type in custom op handler|Package requires runtime version", &[DelegateFailed])
        .because("The Edge TPU's library and the runtime are built from different versions.")
        .fix("Install the runtime that libedgetpu was built for."),
    error(r"failed to reshape (?:XNNPACK )?runtime|XNNPack delegate failed to reshape", &[DelegateFailed, FixedShape])
        .because("XNNPACK could not take the shapes that the inputs now have."),
    error(r"failed to (?:create|setup|invoke) XNNPACK runtime|XNNPack delegate failed to", &[DelegateFailed])
        .fix("Turn XNNPACK off to confirm it, and try the newest runtime."),
    error(r"Attempting to use a delegate that only supports static-sized tensors", &[DelegateFailed])
        .during(Load)
        .warning()
        .because("The delegate needs fixed shapes, and this model has a tensor whose shape is known only during a run.")
        .fix("Export the model with fixed shapes, or run it without the delegate."),
    error(r"TfLite(?:Gpu|Metal)Delegate (?:Invoke|Copy[A-Za-z]+):|Failed to execute (?:graph|request)\. .*(?:Node number|Transfer)", &[DelegateFailed, GpuDriver])
        .during(Invoke),
    error(
        r"TfLite(?:Gpu|Metal)Delegate (?:Init|Prepare)[ :]|Failed to retrieve TPU context|Failed to prepare for TPU|Could not find the specified NNAPI accelerator|CoreMl Kernel was not initialized|Failed to Compile and save Model|Instantiated delegates \(other than NnApiDelegate\) are not allowed|Failed to (?:create|initialize) (?:the )?(?:Q[Nn][Nn]|Dispatch API|dispatch delegate|delegate kernel)|Delegate kernel was not initialized|This Device doesn't support Hexagon",
        &[DelegateFailed],
    )
    .during(Load),
    error(r"NN ?API returned error", &[DelegateFailed]),
    error(
        r"(?:Following|Next) operations are not supported by GPU delegate|Hexagon Delegate is not supported|NNAPI delegate requested but no accelerators|Core ML delegate (?:is not supported|will not be enabled)|Ignoring failed application of the default TensorFlow Lite delegate",
        &[DelegateFailed],
    )
    .during(Load)
    .warning(),
];

/// Errors that say only which call failed. They come after a kernel's own words, which the same line may hold.
pub(super) const CALLS: &[Saying] = &[
    error(
        r"(?:Failed to apply|Error (?:in )?applying) (?:the default TensorFlow Lite |[A-Za-z]+ )?[Dd]elegate|Restored original execution plan after delegate application failure|ModifyGraphWithDelegate.*(?:kTfLiteOk|failed)|kTfLite(?:Delegate|Application)Error|Failed to create (?:GPU|NNAPI|Core ?ML|Metal|Hexagon) [Dd]elegate",
        &[DelegateFailed],
    )
    .during(Load)
    .vague()
    .because("The message says so."),
    error(r"TFLite: .*Status: (?:delegate-|application-error)", &[DelegateFailed]).raised_by(Javascript),
    error(r"TFLite: Failed to allocate memory", &[MissingOp, FixedShape, DelegateFailed])
        .raised_by(Javascript)
        .during(Allocate)
        .vague(),
    error(r"TFLite: Failed to run", &[]).raised_by(Javascript).during(Invoke).vague(),
    model_error(r"Failed to create TFLite interpreter from model", &[MissingOp, DelegateFailed, ModelInvalid])
        .raised_by(Javascript)
        .vague(),
    model_error(r"U?nable to create interpreter", &[MissingOp, ModelInvalid, DelegateFailed]).raised_by(Dart).vague(),
    model_error(r"I?nvalid argument\(s\): Unable to create model", &[ModelInvalid]).raised_by(Dart).vague(),
    model_error(r"F?ailed to load the given model|failedToLoadModel", &[ModelInvalid]).raised_by(Swift).vague(),
    model_error(r"Failed to create the interpreter\.|failedToCreateInterpreter", &[MissingOp, DelegateFailed, ModelInvalid])
        .raised_by(Swift)
        .vague(),
    model_error(r"Failed to (?:load|create) model from (?:file|buffer|asset)|kLiteRtStatusErrorInvalidFlatbuffer", &[ModelInvalid, ModelTruncated])
        .vague(),
    error(r"Failed to allocate memory for (?:input )?tensors\.|failedToAllocateTensors", &[MissingOp, FixedShape, DelegateFailed])
        .raised_by(Swift)
        .during(Allocate)
        .vague(),
    error(r"Failed to resize input tensor (?:at index|with input name)|failedToResizeInputTensor", &[FixedShape])
        .raised_by(Swift)
        .during(Allocate)
        .vague(),
    error(r"Failed to copy data (?:in)?to input tensor|failedToCopyDataToInputTensor", &[NotAllocated, ElementType])
        .raised_by(Swift)
        .during(Copy)
        .vague(),
    error(r"Failed to invoke the (?:interpreter|signature runner)|TensorFlow Lite Error: ", &[])
        .raised_by(Swift)
        .during(Invoke)
        .vague(),
    error(r"AllocateTensors\(\) failed|AllocateTensors\(\).*kTfLiteOk.* vs\. |Failed to allocate tensors", &[MissingOp, FixedShape])
        .during(Allocate)
        .vague(),
    error(r"Failed to (?:compile model|create compiled model)|kLiteRtStatusErrorCompilation", &[DelegateFailed, MissingOp])
        .during(Load)
        .vague()
        .general(),
    error(r"Failed to invoke the compiled model|Invoke\(\).*kTfLiteOk.* vs\. |Failed to invoke (?:tflite|TFLite)", &[])
        .during(Invoke)
        .vague(),
    error(r"Error occurred when initializing [A-Z]|Error getting native address of native library", &[])
        .raised_by(Java)
        .during(Load)
        .vague(),
    error(
        r"Internal error: (?:Failed to run on the given Interpreter|Unexpected failure when preparing tensor allocations|Cannot create interpreter|Failed to resize|Failed to reset variable)",
        &[],
    )
    .raised_by(Java)
    .vague(),
];
