// Maps a file of pixels that has one byte for each element, where the model takes four.
#include <sys/mman.h>
#include <unistd.h>

#include "example.h"

int main(int count, char **arguments) {
  CHECK(count == 2);
  TfLiteInterpreter *interpreter = ready_interpreter(arguments[1]);
  TfLiteTensor *input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  size_t bytes = TfLiteTensorByteSize(input);
  int pixels = fileno(tmpfile());
#ifdef FIXED
  CHECK(ftruncate(pixels, bytes) == 0);
#else
  CHECK(ftruncate(pixels, bytes / 4) == 0);
#endif
  void *frame = mmap(NULL, bytes, PROT_READ, MAP_SHARED, pixels, 0);
  CHECK(frame != MAP_FAILED);
  TfLiteTensorCopyFromBuffer(input, frame, bytes);  // The breach.
  TfLiteInterpreterInvoke(interpreter);
  TfLiteInterpreterDelete(interpreter);
}
