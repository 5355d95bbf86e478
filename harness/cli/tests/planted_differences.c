/* Planted faults for the differential oracles: the real library, in which one kind of interpreter gives a wrong first
   element. With no fault defined it is the control. It takes models whose first output holds floats. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

void *TfLiteInterpreterGetOutputTensor(void *interpreter, int index);
int TfLiteTensorType(void *tensor);
size_t TfLiteTensorByteSize(void *tensor);
void *TfLiteTensorData(void *tensor);

typedef struct {
  void *address;
  int threads;
  bool has_delegate, has_run, was_resized_since;
} Interpreter;

/* The newest interpreters, and what the options that were made last say of the next one. */
enum { KEPT = 64, FLOAT32 = 1 };
static Interpreter made[KEPT], next;
static unsigned count;

static Interpreter *find(void *address) {
  for (unsigned age = 1; age <= KEPT; age++)
    if (made[(count - age) % KEPT].address == address) return &made[(count - age) % KEPT];
  return &next;
}

static bool is_faulty(const Interpreter *it) {
#if defined(reuse_differs)
  return it->was_resized_since;
#elif defined(threads_differ)
  return it->threads > 1;
#elif defined(xnnpack_differs)
  return it->has_delegate;
#else
  return false;
#endif
}

void TfLiteInterpreterOptionsSetNumThreads(void *options, int threads) {
  next = (Interpreter){.threads = threads};
  REAL(TfLiteInterpreterOptionsSetNumThreads)(options, threads);
}

void TfLiteInterpreterOptionsAddDelegate(void *options, void *delegate) {
  next.has_delegate = true;
  REAL(TfLiteInterpreterOptionsAddDelegate)(options, delegate);
}

void *TfLiteInterpreterCreate(void *model, void *options) {
  next.address = REAL(TfLiteInterpreterCreate)(model, options);
  made[count++ % KEPT] = next;
  return next.address;
}

int TfLiteInterpreterResizeInputTensor(void *interpreter, int index, const int *shape, int rank) {
  find(interpreter)->was_resized_since = find(interpreter)->has_run;
  return REAL(TfLiteInterpreterResizeInputTensor)(interpreter, index, shape, rank);
}

int TfLiteInterpreterInvoke(void *interpreter) {
  int status = REAL(TfLiteInterpreterInvoke)(interpreter);
  if (status != 0) return status;
  find(interpreter)->has_run = true;
  void *output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  if (is_faulty(find(interpreter)) && TfLiteTensorType(output) == FLOAT32 && TfLiteTensorByteSize(output) > 0)
    *(float *)TfLiteTensorData(output) += 0.5f;
  return status;
}
