// Gives a frame back to the camera, which unmaps it, before the frame has been copied.
#include <sys/mman.h>

#include "example.h"

int main(int count, char **arguments) {
  CHECK(count == 2);
  TfLiteInterpreter *interpreter = ready_interpreter(arguments[1]);
  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  size_t bytes = TfLiteTensorByteSize(input);
  void *frame = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(frame != MAP_FAILED);
#ifdef FIXED
  TfLiteTensorCopyFromBuffer(input, frame, bytes);
  munmap(frame, bytes);
#else
  munmap(frame, bytes);                             // The cause.
  TfLiteTensorCopyFromBuffer(input, frame, bytes);  // The breach.
#endif
  TfLiteInterpreterInvoke(interpreter);
  TfLiteInterpreterDelete(interpreter);
}
