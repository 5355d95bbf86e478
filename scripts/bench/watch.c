// What `watch` costs a program that runs a model on frame after frame. scripts/bench.sh runs it under `watch`.
//   watch time MODEL SECONDS    the processor time of a frame, through the recorder and past it
//   watch memory MODEL CALLS    the resident memory after each tenth of the calls
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tensorflow/lite/c/c_api.h"

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "%s is false\n", #condition), exit(2)))

enum { CALLS_IN_FRAME = 5, MOST_ROUNDS = 100000 };

typedef struct {
  __typeof__(TfLiteInterpreterGetInputTensor) *input;
  __typeof__(TfLiteTensorCopyFromBuffer) *copy_in;
  __typeof__(TfLiteInterpreterInvoke) *invoke;
  __typeof__(TfLiteInterpreterGetOutputTensor) *output;
  __typeof__(TfLiteTensorCopyToBuffer) *copy_out;
} Functions;

static const Functions watched = {TfLiteInterpreterGetInputTensor, TfLiteTensorCopyFromBuffer, TfLiteInterpreterInvoke,
                                  TfLiteInterpreterGetOutputTensor, TfLiteTensorCopyToBuffer};

// The library's own functions, which the C library's own dlsym gives.
static Functions unwatched(void) {
  __typeof__(dlsym) *find = dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
  void *library = dlopen("libtflite-runtime.so", RTLD_LAZY);
  CHECK(find && library);
  Functions real = {find(library, "TfLiteInterpreterGetInputTensor"), find(library, "TfLiteTensorCopyFromBuffer"),
                    find(library, "TfLiteInterpreterInvoke"), find(library, "TfLiteInterpreterGetOutputTensor"),
                    find(library, "TfLiteTensorCopyToBuffer")};
  CHECK(real.invoke != watched.invoke);
  return real;
}

typedef struct {
  TfLiteInterpreter *interpreter;
  size_t input_bytes, output_bytes;
  void *input, *output;
} App;

static App open_app(const char *path) {
  TfLiteModel *model = TfLiteModelCreateFromFile(path);
  App app = {.interpreter = TfLiteInterpreterCreate(model, NULL)};
  CHECK(app.interpreter && TfLiteInterpreterAllocateTensors(app.interpreter) == kTfLiteOk);
  TfLiteModelDelete(model);
  app.input_bytes = TfLiteTensorByteSize(TfLiteInterpreterGetInputTensor(app.interpreter, 0));
  app.output_bytes = TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(app.interpreter, 0));
  app.input = memset(malloc(app.input_bytes), 0x3e, app.input_bytes);
  app.output = malloc(app.output_bytes);
  return app;
}

static void close_app(App app) {
  TfLiteInterpreterDelete(app.interpreter);
  free(app.input);
  free(app.output);
}

// Processor time, which other programs on the machine do not take away.
static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

typedef struct {
  double whole, around_invoke;
} Times;

static Times frame(const Functions *call, App app) {
  double start = microseconds();
  CHECK(call->copy_in(call->input(app.interpreter, 0), app.input, app.input_bytes) == kTfLiteOk);
  double before = microseconds();
  CHECK(call->invoke(app.interpreter) == kTfLiteOk);
  double after = microseconds();
  CHECK(call->copy_out(call->output(app.interpreter, 0), app.output, app.output_bytes) == kTfLiteOk);
  double whole = microseconds() - start;
  return (Times){whole, whole - (after - before)};
}

static int compare(const void *left, const void *right) {
  return (*(double *)left > *(double *)right) - (*(double *)left < *(double *)right);
}

static double median(double *values, int count) {
  qsort(values, count, sizeof *values, compare);
  return values[count / 2];
}

// Each round is a frame of each kind on one interpreter, and the two take turns to go first.
static void measure_time(const char *path, double seconds) {
  static double alone[MOST_ROUNDS], added[MOST_ROUNDS], added_around[MOST_ROUNDS];
  Functions real = unwatched();
  App app = open_app(path);
  frame(&watched, app);
  int rounds = 0;
  for (double start = microseconds(); rounds < MOST_ROUNDS && microseconds() < start + seconds * 1e6; rounds++) {
    Times with, without;
    if (rounds % 2) with = frame(&watched, app);
    without = frame(&real, app);
    if (rounds % 2 == 0) with = frame(&watched, app);
    alone[rounds] = without.whole;
    added[rounds] = with.whole - without.whole;
    added_around[rounds] = with.around_invoke - without.around_invoke;
  }
  double base = median(alone, rounds), more = median(added, rounds);
  printf("medians of %d rounds: a frame takes %.0f us, and %+.0f us when watched, or %+.2f%%\n", rounds, base, more,
         100 * more / base);
  printf("the four calls around the invoke take %+.0f us\n", median(added_around, rounds));
  close_app(app);
}

static long resident_kilobytes(void) {
  long pages;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(file && fscanf(file, "%*s %ld", &pages) == 1 && fclose(file) == 0);
  return pages * (getpagesize() / 1024);
}

// Models and interpreters come and go too.
static void measure_memory(const char *path, long calls) {
  enum { FRAMES = 100 };
  printf("resident kB after each tenth of %ld calls:", calls);
  for (long tenth = 1, made = 0; tenth <= 10; tenth++) {
    for (; made < calls * tenth / 10; made += FRAMES * CALLS_IN_FRAME) {
      App app = open_app(path);
      for (int count = 0; count < FRAMES; count++) frame(&watched, app);
      close_app(app);
    }
    printf(" %ld", resident_kilobytes());
  }
  printf("\n");
}

int main(int count, char **arguments) {
  CHECK(count == 4);
  if (strcmp(arguments[1], "time") == 0) {
    measure_time(arguments[2], atof(arguments[3]));
  } else {
    measure_memory(arguments[2], atol(arguments[3]));
  }
}
