// Starts to download a new model over the file that is in use. It works on a copy, and leaves your model alone.
#include <unistd.h>

#include "example.h"

// Copies a file into a new one, whose name replaces the Xs of `name`.
static void install(const char *path, char *name) {
  FILE *from = fopen(path, "rb"), *to = fdopen(mkstemp(name), "wb");
  CHECK(from && to);
  for (int byte; (byte = getc(from)) != EOF;) putc(byte, to);
  CHECK(fclose(from) == 0 && fclose(to) == 0);
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  char installed[] = "/tmp/model-XXXXXX";
  install(arguments[1], installed);
  TfLiteInterpreter *interpreter = ready_interpreter(installed);
#ifdef FIXED
  unlink(installed);  // The download is then a new file, and the old one lasts for as long as it is mapped.
#endif
  FILE *download = fopen(installed, "wb");
  CHECK(download);
  unlink(installed);
  TfLiteInterpreterInvoke(interpreter);  // The breach.
  TfLiteInterpreterDelete(interpreter);
  fclose(download);
}
