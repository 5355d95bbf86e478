// Opens TFLite at run time, as Flutter and ctypes do, and forgets to allocate again after a resize.
#include <dlfcn.h>

#include "example.h"

static void *library;

// The library's function of this name.
#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int count, char **arguments) {
  CHECK(count == 2);
  library = dlopen("libtflite-runtime.so", RTLD_NOW | RTLD_LOCAL);
  CHECK(library);
  TfLiteModel *model = FIND(TfLiteModelCreateFromFile)(arguments[1]);
  TfLiteInterpreter *interpreter = FIND(TfLiteInterpreterCreate)(model, NULL);
  CHECK(interpreter && FIND(TfLiteInterpreterAllocateTensors)(interpreter) == kTfLiteOk);

  TfLiteTensor *input = FIND(TfLiteInterpreterGetInputTensor)(interpreter, 0);
  int shape[8], rank = FIND(TfLiteTensorNumDims)(input);
  CHECK(rank >= 1 && rank <= 8);
  for (int axis = 0; axis < rank; axis++) shape[axis] = FIND(TfLiteTensorDim)(input, axis);
  shape[0] *= 4;
  FIND(TfLiteInterpreterResizeInputTensor)(interpreter, 0, shape, rank);  // The cause.
#ifdef FIXED
  FIND(TfLiteInterpreterAllocateTensors)(interpreter);
#endif
  size_t bytes = FIND(TfLiteTensorByteSize)(input);
  void *frame = calloc(bytes, 1);
  FIND(TfLiteTensorCopyFromBuffer)(input, frame, bytes);  // The breach.
  FIND(TfLiteInterpreterDelete)(interpreter);
  FIND(TfLiteModelDelete)(model);
  free(frame);
}
