// TFLite's C API, on top of the library's JNI functions. It calls them as TFLite's Java classes do, with a JNIEnv that has
// direct buffers, arrays of int and exceptions, and no JVM behind it.
#include "android.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  void *data;
  int64_t size;
} DirectBuffer;

enum { MOST_DIMENSIONS = 64 };
typedef struct {
  int32_t length, values[MOST_DIMENSIONS];
} IntArray;

// An object that the library has made lasts until it makes the next of its kind on the same thread.
static __thread DirectBuffer made_buffer;
static __thread IntArray made_array;
static __thread bool has_thrown, is_quiet;
// The one element of the list of delegates that is being passed, or 0.
static __thread int64_t listed_delegate;

// A class is its name. No other object but a buffer or an array is ever looked into.
static void *same_object(void *env, void *object) { return object; }
static void *any_object(void) { return ""; }
static void nothing(void) {}
static bool exception_check(void) { return has_thrown; }

static int throw_new(void *env, const char *class, const char *message) {
  has_thrown = true;
  if (is_quiet) return 0;
  fputs("threw ", stderr);
  for (; *class; class++) fputc(*class == '/' ? '.' : *class, stderr);
  fprintf(stderr, ": %s\n", message);
  return 0;
}

static int32_t list_size(void) { return listed_delegate != 0; }
static int64_t long_value(void) { return listed_delegate; }
// The only object that is constructed wraps a delegate, whose handle comes first.
static int64_t new_delegate(void *env, void *class, void *constructor, va_list arguments) { return va_arg(arguments, int64_t); }

static DirectBuffer *new_buffer(void *env, void *data, int64_t size) { return made_buffer = (DirectBuffer){data, size}, &made_buffer; }
static void *buffer_address(void *env, const DirectBuffer *buffer) { return buffer->data; }
static int64_t buffer_capacity(void *env, const DirectBuffer *buffer) { return buffer->size; }

// A length that is no rank comes from an interpreter that has gone.
static IntArray *new_array(void *env, int32_t length) {
  made_array.length = length >= 0 && length <= MOST_DIMENSIONS ? length : 0;
  return &made_array;
}
static int32_t array_length(void *env, const IntArray *array) { return array->length; }
static int32_t *array_elements(void *env, IntArray *array) { return array->values; }
static void set_array(void *env, IntArray *array, int32_t start, int32_t count, const int32_t *values) {
  memcpy(array->values, values, array->length * sizeof *values);
}

static void missing_function(void) { android_fail("the library calls a function of JNIEnv that this loader lacks"); }

// By their places in the JNI specification's table.
#pragma GCC diagnostic ignored "-Woverride-init"
static void *const functions[235] = {
    [0 ... 234] = missing_function,
    [6] = same_object,        // FindClass
    [14] = throw_new,         // ThrowNew
    [21] = same_object,       // NewGlobalRef
    [22] = nothing,           // DeleteGlobalRef
    [23] = nothing,           // DeleteLocalRef
    [29] = new_delegate,      // NewObjectV
    [33] = any_object,        // GetMethodID
    [35] = any_object,        // CallObjectMethodV
    [50] = list_size,         // CallIntMethodV
    [53] = long_value,        // CallLongMethodV
    [167] = same_object,      // NewStringUTF
    [171] = array_length,     // GetArrayLength
    [179] = new_array,        // NewIntArray
    [187] = array_elements,   // GetIntArrayElements
    [195] = nothing,          // ReleaseIntArrayElements
    [211] = set_array,        // SetIntArrayRegion
    [228] = exception_check,  // ExceptionCheck
    [229] = new_buffer,       // NewDirectByteBuffer
    [230] = buffer_address,   // GetDirectBufferAddress
    [231] = buffer_capacity,  // GetDirectBufferCapacity
};
static const void *const env = functions;

// Every argument and result is a word on arm64, and a function ignores the arguments that its release did not have.
typedef int64_t (*Native)(const void *env, void *class, int64_t, int64_t, int64_t, int64_t, int64_t);

static Native find_native(const char *class, const char *method) {
  char name[128];
  snprintf(name, sizeof name, "Java_org_tensorflow_lite_%s_%s", class, method);
  return android_export(name);
}

static Native of_wrapper(const char *method) { return find_native("NativeInterpreterWrapper", method); }
static Native of_tensor(const char *method) { return find_native("TensorImpl", method) ?: find_native("Tensor", method); }

static int64_t call(Native function, const char *method, const int64_t arguments[5]) {
  if (!function) android_fail("the library's JNI has no function %s; it is older than this loader can drive", method);
  has_thrown = false;
  return function(&env, NULL, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]);
}

// Each place that calls looks its function up once.
#define CALL(finder, method, ...)                                        \
  ({                                                                     \
    static Native function;                                              \
    call(function = function ?: finder(#method), #method, (int64_t[5]){__VA_ARGS__}); \
  })
#define WRAPPER(method, ...) CALL(of_wrapper, method, __VA_ARGS__)
#define TENSOR(method, ...) CALL(of_tensor, method, __VA_ARGS__)

// None of these is ever freed: a use after `close` is to reach the library, as it does from a racing Java thread.
typedef struct {
  int64_t errors, handle;
} Model;

typedef struct {
  int32_t threads;
  bool uses_xnnpack;
} Options;

typedef struct {
  int64_t handle;
} Tensor;

typedef struct {
  int32_t count;
  Tensor *tensors;
} Tensors;

typedef struct {
  int64_t errors, handle;
  Tensors inputs, outputs;
} Interpreter;

static void *new_object(size_t size) {
  return calloc(1, size ?: 1) ?: (android_fail("there is no memory for a Java object"), NULL);
}

static const char *jni_TfLiteVersion(void) {
  Native version = find_native("InterpreterFactoryImpl", "nativeRuntimeVersion")
                       ?: find_native("TensorFlowLite", "nativeRuntimeVersion") ?: find_native("TensorFlowLite", "runtimeVersion");
  return version ? (const char *)call(version, "runtimeVersion", (int64_t[5]){}) : "unknown";
}

static Model *jni_TfLiteModelCreate(void *data, size_t size) {
  Model *model = new_object(sizeof *model);
  model->errors = WRAPPER(createErrorReporter, 512);
  model->handle = WRAPPER(createModelWithBuffer, (int64_t)&(DirectBuffer){data, size}, model->errors);
  return has_thrown ? NULL : model;
}

static void jni_TfLiteModelDelete(Model *model) { WRAPPER(delete, 0, model->handle, 0); }

static Options *jni_TfLiteInterpreterOptionsCreate(void) { return new_object(sizeof(Options)); }
static void jni_TfLiteInterpreterOptionsSetNumThreads(Options *options, int32_t threads) { options->threads = threads; }
// XNNPACK is the only delegate, and the library makes it by itself.
static void jni_TfLiteInterpreterOptionsAddDelegate(Options *options) { options->uses_xnnpack = true; }

// The newest releases take XNNPACK as an argument. Others apply it afterwards, or need a second interpreter for it.
static int64_t create_interpreter(const Model *model, const Options *options) {
  int64_t errors = model->errors, threads = options->threads;
  int64_t handle = WRAPPER(createInterpreter, model->handle, errors, threads, options->uses_xnnpack, (int64_t)any_object());
  if (has_thrown || !options->uses_xnnpack) return handle;
  if (of_wrapper("useXNNPACK")) WRAPPER(useXNNPACK, handle, errors, true, threads);
  if (!of_wrapper("createXNNPACKDelegate")) return handle;
  int64_t delegate = WRAPPER(createXNNPACKDelegate, handle, errors, true, threads);
  if (has_thrown || !delegate) return handle;
  if (of_wrapper("applyDelegate")) return WRAPPER(applyDelegate, handle, errors, delegate), handle;
  WRAPPER(delete, 0, 0, handle);
  listed_delegate = delegate;
  handle = WRAPPER(createInterpreter, model->handle, errors, threads, (int64_t)any_object());
  listed_delegate = 0;
  return handle;
}

static Interpreter *jni_TfLiteInterpreterCreate(const Model *model, const Options *options) {
  int64_t handle = create_interpreter(model, options);
  if (has_thrown) return NULL;
  Interpreter *made = new_object(sizeof *made);
  *made = (Interpreter){model->errors, handle, {WRAPPER(getInputCount, handle)}, {WRAPPER(getOutputCount, handle)}};
  made->inputs.tensors = new_object(made->inputs.count * sizeof(Tensor));
  made->outputs.tensors = new_object(made->outputs.count * sizeof(Tensor));
  for (int32_t index = 0; index < made->inputs.count; index++)
    made->inputs.tensors[index].handle = TENSOR(create, handle, (int32_t)WRAPPER(getInputTensorIndex, handle, index));
  for (int32_t index = 0; index < made->outputs.count; index++)
    made->outputs.tensors[index].handle = TENSOR(create, handle, (int32_t)WRAPPER(getOutputTensorIndex, handle, index));
  return made;
}

static void jni_TfLiteInterpreterDelete(Interpreter *it) { WRAPPER(delete, 0, 0, it->handle); }
static int32_t jni_TfLiteInterpreterGetInputTensorCount(Interpreter *it) { return it->inputs.count; }
static int32_t jni_TfLiteInterpreterGetOutputTensorCount(Interpreter *it) { return it->outputs.count; }

static Tensor *tensor_at(Tensors side, int32_t index) { return index >= 0 && index < side.count ? side.tensors + index : NULL; }
static Tensor *jni_TfLiteInterpreterGetInputTensor(Interpreter *it, int32_t index) { return tensor_at(it->inputs, index); }
static Tensor *jni_TfLiteInterpreterGetOutputTensor(Interpreter *it, int32_t index) { return tensor_at(it->outputs, index); }

static int jni_TfLiteInterpreterResizeInputTensor(Interpreter *it, int32_t input, const int32_t *shape, int32_t rank) {
  IntArray *sizes = new_array(NULL, rank);
  set_array(NULL, sizes, 0, rank, shape);
  return WRAPPER(resizeInput, it->handle, it->errors, input, (int64_t)sizes, false), has_thrown;
}

static int jni_TfLiteInterpreterAllocateTensors(Interpreter *it) { return WRAPPER(allocateTensors, it->handle, it->errors), has_thrown; }
static int jni_TfLiteInterpreterInvoke(Interpreter *it) { return WRAPPER(run, it->handle, it->errors), has_thrown; }

static int jni_TfLiteTensorType(Tensor *tensor) { return TENSOR(dtype, tensor->handle); }
static size_t jni_TfLiteTensorByteSize(Tensor *tensor) { return (uint32_t)TENSOR(numBytes, tensor->handle); }
static const IntArray *shape_of(Tensor *tensor) { return (IntArray *)TENSOR(shape, tensor->handle) ?: new_array(NULL, 0); }
static int32_t jni_TfLiteTensorNumDims(Tensor *tensor) { return shape_of(tensor)->length; }
static int32_t jni_TfLiteTensorDim(Tensor *tensor, int32_t axis) { return shape_of(tensor)->values[axis]; }

static void *data_of(Tensor *tensor) {
  DirectBuffer *buffer = (DirectBuffer *)TENSOR(buffer, tensor->handle);
  return has_thrown ? NULL : buffer->data;
}

// The library throws for a tensor that has no data, which in the C API is no failure.
static void *jni_TfLiteTensorData(Tensor *tensor) {
  is_quiet = true;
  void *data = data_of(tensor);
  is_quiet = false;
  return data;
}

static int jni_TfLiteTensorCopyFromBuffer(Tensor *tensor, void *data, size_t size) {
  if (size != jni_TfLiteTensorByteSize(tensor)) return 1;
  void *own = jni_TfLiteTensorData(tensor);
  TENSOR(writeDirectBuffer, tensor->handle, (int64_t)&(DirectBuffer){data, size});
  if (has_thrown) return 1;
  if (own == data || jni_TfLiteTensorData(tensor) != data) return 0;
  // An old release keeps the caller's pointer, which the C API does not. So the tensor gets a copy in memory of its own.
  TENSOR(writeDirectBuffer, tensor->handle, (int64_t)&(DirectBuffer){memcpy(own ?: new_object(size), data, size), size});
  return has_thrown;
}

// Java makes this copy itself.
static int jni_TfLiteTensorCopyToBuffer(Tensor *tensor, void *data, size_t size) {
  if (size != jni_TfLiteTensorByteSize(tensor)) return 1;
  void *own = data_of(tensor);
  return has_thrown || !memcpy(data, own, size);
}

static const Symbol core[] = {
    SYMBOL(jni, TfLiteVersion),
    SYMBOL(jni, TfLiteModelCreate),
    SYMBOL(jni, TfLiteModelDelete),
    SYMBOL(jni, TfLiteInterpreterOptionsCreate),
    {"TfLiteInterpreterOptionsDelete", free},
    SYMBOL(jni, TfLiteInterpreterOptionsSetNumThreads),
    SYMBOL(jni, TfLiteInterpreterOptionsAddDelegate),
    SYMBOL(jni, TfLiteInterpreterCreate),
    SYMBOL(jni, TfLiteInterpreterDelete),
    SYMBOL(jni, TfLiteInterpreterGetInputTensorCount),
    SYMBOL(jni, TfLiteInterpreterGetOutputTensorCount),
    SYMBOL(jni, TfLiteInterpreterGetInputTensor),
    SYMBOL(jni, TfLiteInterpreterGetOutputTensor),
    SYMBOL(jni, TfLiteInterpreterResizeInputTensor),
    SYMBOL(jni, TfLiteInterpreterAllocateTensors),
    SYMBOL(jni, TfLiteInterpreterInvoke),
    SYMBOL(jni, TfLiteTensorType),
    SYMBOL(jni, TfLiteTensorByteSize),
    SYMBOL(jni, TfLiteTensorNumDims),
    SYMBOL(jni, TfLiteTensorDim),
    SYMBOL(jni, TfLiteTensorData),
    SYMBOL(jni, TfLiteTensorCopyFromBuffer),
    SYMBOL(jni, TfLiteTensorCopyToBuffer),
    {},
};

static const Symbol xnnpack[] = {
    {"TfLiteXNNPackDelegateOptionsDefault", nothing},
    {"TfLiteXNNPackDelegateCreate", any_object},
    {"TfLiteXNNPackDelegateDelete", nothing},
    {},
};

void *android_through_jni(const char *name) {
  if (!of_wrapper("run")) return NULL;
  // The releases that apply a delegate by a call of its own came before XNNPACK, unless they have a call for that too.
  bool has_xnnpack = of_wrapper("useXNNPACK") || of_wrapper("createXNNPACKDelegate") || !of_wrapper("applyDelegate");
  return android_find(core, name) ?: has_xnnpack ? android_find(xnnpack, name) : NULL;
}
