// Reads the result after the interpreter, which owns it, has been deleted.
#include "example.h"

int main(int count, char **arguments) {
  CHECK(count == 2);
  TfLiteInterpreter *interpreter = ready_interpreter(arguments[1]);
  CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk);
  const TfLiteTensor *output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  size_t bytes = TfLiteTensorByteSize(output);
  void *result = malloc(bytes);
#ifdef FIXED
  TfLiteTensorCopyToBuffer(output, result, bytes);
  TfLiteInterpreterDelete(interpreter);
#else
  TfLiteInterpreterDelete(interpreter);             // The cause.
  TfLiteTensorCopyToBuffer(output, result, bytes);  // The breach.
#endif
  free(result);
}
