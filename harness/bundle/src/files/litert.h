// The part of LiteRT 2's C API that a repro may call, as it is from 2.1.6 on, and a compiled model with its buffers.
#include "support.h"

typedef struct { unsigned rank : 7, has_strides : 1; int dimensions[8]; unsigned strides[8]; } LiteRtLayout;
typedef struct { int element_type; LiteRtLayout layout; } LiteRtRankedTensorType;

// Every object is an opaque pointer, and every status is 0 for success.
int LiteRtCreateEnvironment(int count, const void *options, void **environment);
void LiteRtDestroyEnvironment(void *environment);
int LiteRtCreateModelFromBuffer(void *environment, const void *data, size_t size, void **model);
void LiteRtDestroyModel(void *model);
int LiteRtGetModelSignature(void *model, size_t index, void **signature);
int LiteRtGetNumSignatureInputs(void *signature, size_t *count);
int LiteRtGetNumSignatureOutputs(void *signature, size_t *count);
int LiteRtGetSignatureInputTensorByIndex(void *signature, size_t index, void **tensor);
int LiteRtGetSignatureOutputTensorByIndex(void *signature, size_t index, void **tensor);
int LiteRtGetRankedTensorType(void *tensor, LiteRtRankedTensorType *type);
int LiteRtCreateOptions(void **options);
int LiteRtSetOptionsHardwareAccelerators(void *options, int accelerators);
int LiteRtCreateOpaqueOptions(const char *name, const char *text, void (*deleter)(void *), void **opaque);
int LiteRtAddOpaqueOptions(void *options, void *opaque);
int LiteRtCreateCompiledModel(void *environment, void *model, void *options, void **compiled);
void LiteRtDestroyCompiledModel(void *compiled);
int LiteRtCompiledModelResizeInputTensorNonStrict(void *compiled, size_t signature, size_t index, const int *shape, size_t rank);
int LiteRtGetCompiledModelInputTensorLayout(void *compiled, size_t signature, size_t index, LiteRtLayout *layout);
int LiteRtGetCompiledModelOutputTensorLayouts(void *compiled, size_t signature, size_t count, LiteRtLayout *layouts, bool update);
int LiteRtGetCompiledModelInputBufferRequirements(void *compiled, size_t signature, size_t index, void **requirements);
int LiteRtGetCompiledModelOutputBufferRequirements(void *compiled, size_t signature, size_t index, void **requirements);
int LiteRtRunCompiledModel(void *compiled, size_t signature, size_t inputs, void **in, size_t outputs, void **out);
int LiteRtCreateManagedTensorBufferFromRequirements(void *environment, const LiteRtRankedTensorType *, void *requirements, void **buffer);
int LiteRtCreateTensorBufferFromHostMemory(const LiteRtRankedTensorType *, void *data, size_t size, void (*deleter)(void *), void **buffer);
int LiteRtGetTensorBufferPackedSize(void *buffer, size_t *size);
int LiteRtLockTensorBuffer(void *buffer, void **data, int mode);
int LiteRtUnlockTensorBuffer(void *buffer);
void LiteRtDestroyTensorBuffer(void *buffer);

#define CPU 1
#define READ_WRITE 2
#define MOST_TENSORS 512
#define TRY(call) do { if (call) return 1; } while (0)

// A compiled model. Each list has its inputs, and then its outputs.
typedef struct {
  void *compiled;
  size_t inputs, outputs;
  LiteRtRankedTensorType types[MOST_TENSORS];
  void *buffers[MOST_TENSORS];
  bool is_alive[MOST_TENSORS];
} Compiled;

static void *environment;

static inline void keep(void *text) {}

// Compiles the model's first signature for the CPU, with these options.
static inline int compile(Compiled *it, void *model, const char *cpu_options) {
  void *signature, *tensor, *options, *opaque;
  TRY(LiteRtGetModelSignature(model, 0, &signature));
  TRY(LiteRtGetNumSignatureInputs(signature, &it->inputs) || LiteRtGetNumSignatureOutputs(signature, &it->outputs));
  TRY(it->inputs + it->outputs > MOST_TENSORS);
  for (size_t at = 0; at < it->inputs + it->outputs; at++) {
    TRY(at < it->inputs ? LiteRtGetSignatureInputTensorByIndex(signature, at, &tensor)
                        : LiteRtGetSignatureOutputTensorByIndex(signature, at - it->inputs, &tensor));
    TRY(LiteRtGetRankedTensorType(tensor, &it->types[at]));
  }
  TRY(LiteRtCreateOptions(&options) || LiteRtSetOptionsHardwareAccelerators(options, CPU));
  // 2.4 changed the name under which the library looks for them.
  TRY(LiteRtCreateOpaqueOptions("xnnpack", cpu_options, keep, &opaque) || LiteRtAddOpaqueOptions(options, opaque));
  TRY(LiteRtCreateOpaqueOptions("cpu_options", cpu_options, keep, &opaque) || LiteRtAddOpaqueOptions(options, opaque));
  return LiteRtCreateCompiledModel(environment, model, options, &it->compiled);
}

// Asks for the present shapes. With `update`, the outputs first follow the inputs.
static inline int read_layouts(Compiled *it, bool update) {
  static LiteRtLayout outputs[MOST_TENSORS];
  TRY(LiteRtGetCompiledModelOutputTensorLayouts(it->compiled, 0, it->outputs, outputs, update));
  for (size_t at = 0; at < it->outputs; at++) it->types[it->inputs + at].layout = outputs[at];
  for (size_t at = 0; at < it->inputs; at++) TRY(LiteRtGetCompiledModelInputTensorLayout(it->compiled, 0, at, &it->types[at].layout));
  return 0;
}

static inline Memory lock(void *buffer) {
  Memory memory = {0};
  check(LiteRtGetTensorBufferPackedSize(buffer, &memory.size) || LiteRtLockTensorBuffer(buffer, (void **)&memory.data, READ_WRITE));
  return memory;
}

// Writes these bytes over and over into a whole tensor buffer.
static inline void write_repeating(void *buffer, const char *bytes, size_t count) {
  Memory memory = lock(buffer);
  for (size_t at = 0; at < memory.size; at++) memory.data[at] = bytes[at % count];
  LiteRtUnlockTensorBuffer(buffer);
}

static inline void destroy_buffer(Compiled *it, size_t at) {
  it->is_alive[at] = false;
  LiteRtDestroyTensorBuffer(it->buffers[at]);
}

static inline void replace_buffer(Compiled *it, size_t at, void *buffer) {
  if (it->is_alive[at]) destroy_buffer(it, at);
  it->buffers[at] = buffer, it->is_alive[at] = true;
}

// Makes every tensor buffer anew, full of zeros, for the present shapes.
static inline int make_buffers(Compiled *it) {
  void *requirements, *made[MOST_TENSORS];
  TRY(read_layouts(it, true));
  for (size_t at = 0; at < it->inputs + it->outputs; at++) {
    TRY(at < it->inputs ? LiteRtGetCompiledModelInputBufferRequirements(it->compiled, 0, at, &requirements)
                        : LiteRtGetCompiledModelOutputBufferRequirements(it->compiled, 0, at - it->inputs, &requirements));
    TRY(LiteRtCreateManagedTensorBufferFromRequirements(environment, &it->types[at], requirements, &made[at]));
    write_repeating(made[at], "\0", 1);
  }
  for (size_t at = 0; at < it->inputs + it->outputs; at++) replace_buffer(it, at, made[at]);
  return 0;
}

// Puts a tensor buffer over the caller's memory in the place of another.
static inline int wrap(Compiled *it, size_t at, Memory memory) {
  void *made;
  TRY(read_layouts(it, false) || LiteRtCreateTensorBufferFromHostMemory(&it->types[at], memory.data, memory.size, NULL, &made));
  replace_buffer(it, at, made);
  return 0;
}

static inline int run(Compiled *it) {
  return LiteRtRunCompiledModel(it->compiled, 0, it->inputs, it->buffers, it->outputs, it->buffers + it->inputs);
}

static inline void destroy(Compiled *it) {
  for (size_t at = 0; at < it->inputs + it->outputs; at++)
    if (it->is_alive[at]) destroy_buffer(it, at);
  LiteRtDestroyCompiledModel(it->compiled);
}
