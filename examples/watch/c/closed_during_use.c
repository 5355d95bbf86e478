// Deletes the interpreter while the camera's thread is still running it.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "example.h"

static atomic_int frames, is_stopping;

static void *camera(void *interpreter) {
  while (!is_stopping) {
    TfLiteInterpreterInvoke(interpreter);  // One of the two calls.
    frames++;
  }
  return NULL;
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  TfLiteInterpreter *interpreter = ready_interpreter(arguments[1]);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, camera, interpreter) == 0);
  while (frames < 3) usleep(1000);
#ifdef FIXED
  is_stopping = 1;
  pthread_join(thread, NULL);
  TfLiteInterpreterDelete(interpreter);
#else
  TfLiteInterpreterDelete(interpreter);  // One of the two calls.
  usleep(100 * 1000);                    // The rest of the screen is closed.
  is_stopping = 1;
  pthread_join(thread, NULL);
#endif
}
