// Copies a frame into an input that has no memory yet.
#include "example.h"

int main(int count, char **arguments) {
  CHECK(count == 2);
  TfLiteInterpreter *interpreter = interpreter_of(TfLiteModelCreateFromFile(arguments[1]));
#ifdef FIXED
  CHECK(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
#endif
  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  size_t bytes = TfLiteTensorByteSize(input);
  void *frame = calloc(bytes, 1);
  TfLiteTensorCopyFromBuffer(input, frame, bytes);  // The breach.
  TfLiteInterpreterInvoke(interpreter);
  TfLiteInterpreterDelete(interpreter);
  free(frame);
}
