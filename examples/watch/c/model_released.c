// Unmaps the model once the interpreter exists. TFLite does not copy a model, and goes on reading it.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "example.h"

int main(int count, char **arguments) {
  CHECK(count == 2);
  int file = open(arguments[1], O_RDONLY);
  size_t bytes = lseek(file, 0, SEEK_END);
  void *model = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  CHECK(model != MAP_FAILED);
  TfLiteInterpreter *interpreter = interpreter_of(TfLiteModelCreate(model, bytes));
  CHECK(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
#ifdef FIXED
  TfLiteInterpreterInvoke(interpreter);
  TfLiteInterpreterDelete(interpreter);
  munmap(model, bytes);
#else
  munmap(model, bytes);                  // The cause.
  TfLiteInterpreterInvoke(interpreter);  // The breach.
  TfLiteInterpreterDelete(interpreter);
#endif
}
