// Two threads run one interpreter at once. It seldom crashes, and gives each thread the other's results.
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "example.h"

static atomic_int unfinished = 2;

// Goes on until both threads have had their frames.
static void *classify(void *interpreter) {
  for (int frame = 0; unfinished > 0; frame++) {
#ifdef FIXED
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    TfLiteInterpreterInvoke(interpreter);
    pthread_mutex_unlock(&turn);
    usleep(100);  // Lets the other thread take the lock.
#else
    TfLiteInterpreterInvoke(interpreter);  // One of the two calls.
#endif
    if (frame == 20) unfinished--;
  }
  return NULL;
}

int main(int count, char **arguments) {
  CHECK(count == 2);
  TfLiteInterpreter *interpreter = ready_interpreter(arguments[1]);
  CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk);
  pthread_t threads[2];
  for (int at = 0; at < 2; at++) CHECK(pthread_create(&threads[at], NULL, classify, interpreter) == 0);
  for (int at = 0; at < 2; at++) pthread_join(threads[at], NULL);
  TfLiteInterpreterDelete(interpreter);
}
