// An app that runs model.bin on camera frames through the C API. Its functions are named for their jobs, so that no
// backtrace gives the mistake away.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/stat.h>

#include "app.h"
#include "tensorflow/lite/c/c_api.h"

#ifdef ON_ANDROID
extern bool is_memory_short;
typedef struct { _Alignas(8) int threads; char others[252]; } XnnpackOptions;
XnnpackOptions TfLiteXNNPackDelegateOptionsDefault(void);
TfLiteOpaqueDelegate *TfLiteXNNPackDelegateCreate(const XnnpackOptions *);
#endif

static TfLiteInterpreter *interpreter;
static void *model_bytes;
static size_t model_size;

static TfLiteTensor *input(void) { return TfLiteInterpreterGetInputTensor(interpreter, 0); }
static void allocate(void) { require(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk, "allocate"); }
static void infer(void) { require(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk, "run the model"); }

static void open_model(void) {
  int file = open("model.bin", O_RDONLY);
  struct stat status;
  require(fstat(file, &status) == 0, "open the model");
  model_size = status.st_size;
  if (mistake("model-freed")) {
    model_bytes = malloc(model_size);
    require(read(file, model_bytes, model_size) == status.st_size, "read the model");
  } else if (mistake("model-misaligned")) {
    model_bytes = (char *)new_frame(model_size + 4) + setting("shift", 1);
    require(read(file, model_bytes, model_size) == status.st_size, "read the model");
  } else {
    model_bytes = mmap(NULL, model_size, PROT_READ, MAP_SHARED, file, 0);
  }
  TfLiteModel *model = TfLiteModelCreate(model_bytes, model_size);
  require(model, "load the model");
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, setting("threads", 1));
  #ifdef ON_ANDROID
  XnnpackOptions xnnpack = TfLiteXNNPackDelegateOptionsDefault();
  xnnpack.threads = setting("threads", 1);
  if (setting("xnnpack", 0)) TfLiteInterpreterOptionsAddDelegate(options, TfLiteXNNPackDelegateCreate(&xnnpack));
#endif
  if (mistake("model-unmapped-early")) munmap(model_bytes, model_size);
  if (mistake("model-rewritten-early")) require(truncate("model.bin", setting("bytes", 0)) == 0, "rewrite the model");
  interpreter = TfLiteInterpreterCreate(model, options);
  require(interpreter, "create the interpreter");
}

// Reads a setting such as "1,224,224,3", and gives the count of its numbers.
static int numbers(const char *name, int into[8]) {
  int count = 0;
  for (char *next = getenv(name); *next && count < 8; next += *next == ',') into[count++] = strtol(next, &next, 10);
  return count;
}

static void set_shape(void) {
  int shape[8], rank = numbers("shape", shape);
  require(TfLiteInterpreterResizeInputTensor(interpreter, setting("input", 0), shape, rank) == kTfLiteOk, "resize");
}

static void set_resolution(int side) {
  int shape[] = {1, side, side, 3};
  TfLiteInterpreterResizeInputTensor(interpreter, 0, shape, 4);
}

// Every input after the first is a parameter, for which ones are valid.
static void set_parameters(void) {
  for (int index = 1; index < TfLiteInterpreterGetInputTensorCount(interpreter); index++) {
    TfLiteTensor *tensor = TfLiteInterpreterGetInputTensor(interpreter, index);
    int32_t *values = TfLiteTensorData(tensor);
    for (size_t place = 0; place < TfLiteTensorByteSize(tensor) / 4; place++) values[place] = !mistake("zeros");
  }
}

static void feed_frame(void) {
  size_t size = TfLiteTensorByteSize(input());
  void *frame = new_frame(mistake("input-short") ? (size_t)setting("bytes", 0) : size);
  if (mistake("input-released")) release_frame(frame, size);
  require(TfLiteTensorCopyFromBuffer(input(), frame, size) == kTfLiteOk, "copy the frame");
}

static void read_result(void) {
  const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  size_t size = TfLiteTensorByteSize(output);
  void *result = new_frame(mistake("output-short") ? (size_t)setting("bytes", 0) : size);
  if (mistake("output-released")) release_frame(result, size);
  if (mistake("closed-before-read")) TfLiteInterpreterDelete(interpreter);
  require(TfLiteTensorCopyToBuffer(output, result, size) == kTfLiteOk, "copy the result");
}

static void switch_camera(void) {
  size_t size = TfLiteTensorByteSize(input());
  void *pixels = TfLiteTensorData(input()), *frame = new_frame(size);
  set_resolution(2 * TfLiteTensorDim(input(), 1));
  allocate();
  memcpy(pixels, frame, size);
}

static void *preview_loop(void *unused) {
  for (int round = 0; round < 500; round++) TfLiteInterpreterInvoke(interpreter);
  return unused;
}

static void *gallery_loop(void *first_side) {
  for (int round = 0; round < 200; round++) {
    set_resolution((intptr_t)first_side + 8 * round);
    TfLiteInterpreterAllocateTensors(interpreter);
    TfLiteInterpreterInvoke(interpreter);
  }
  return NULL;
}

static void run_in_background(void) {
  pthread_t worker;
  pthread_create(&worker, NULL, mistake("two-threads") ? gallery_loop : preview_loop, (void *)96);
  usleep(30000);
  if (mistake("two-threads")) gallery_loop((void *)160);
  else TfLiteInterpreterDelete(interpreter);
  pthread_join(worker, NULL);
}

int main(void) {
  open_model();
  if (mistake("resized")) set_shape();
  if (!mistake("never-allocated")) allocate();
  if (mistake("not-reallocated")) set_shape();
  if (mistake("pointer-kept")) switch_camera();
  if (!mistake("resized")) feed_frame();
  set_parameters();
  for (long run = 0; run < setting("runs", 0); run++) infer();
  if (mistake("model-freed")) free(model_bytes);
  if (mistake("model-unmapped")) munmap(model_bytes, model_size);
  if (mistake("model-rewritten")) require(truncate("model.bin", setting("bytes", 0)) == 0, "rewrite the model");
  #ifdef ON_ANDROID
  is_memory_short = mistake("no-memory");
#endif
  if (mistake("closed-twice")) TfLiteInterpreterDelete(interpreter), TfLiteInterpreterDelete(interpreter);
  if (mistake("closed-before-run")) TfLiteInterpreterDelete(interpreter);
  if (mistake("closed-during-run") || mistake("two-threads")) {
    run_in_background();
    _exit(0);
  }
  infer();
  read_result();
  return 0;
}
