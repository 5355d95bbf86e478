// Built with RECORD, this stands in front of the library, and writes each call that changes something to $TRACE.
// Built without, it is a plain libFuzzer harness that makes those calls again, one case for each input.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Every argument is an integer or a pointer, so one type of function serves.
typedef uintptr_t Word;
typedef Word Function(Word, Word, Word, Word);

// For each argument: o an object that an earlier call made, n a number, s a string, b bytes, i ints, w room for bytes.
// The last three are followed by their count, and x is XNNPACK's options. Then 1 for a call that makes an object.
#define CALLS(X)                                                                                              \
  X(ModelCreate, "bn", 1) X(ModelDelete, "o", 0) X(InterpreterOptionsCreate, "", 1)                           \
  X(InterpreterOptionsSetNumThreads, "on", 0) X(InterpreterOptionsEnableCancellation, "on", 0)                \
  X(XNNPackDelegateCreate, "x", 1) X(XNNPackDelegateDelete, "o", 0) X(InterpreterOptionsAddDelegate, "oo", 0) \
  X(InterpreterCreateWithSelectedOps, "oo", 1)                                                                \
  X(InterpreterOptionsDelete, "o", 0) X(InterpreterCreate, "oo", 1) X(InterpreterDelete, "o", 0)              \
  X(InterpreterResizeInputTensor, "onin", 0) X(InterpreterAllocateTensors, "o", 0) X(InterpreterInvoke, "o", 0) \
  X(InterpreterCancel, "o", 0) X(InterpreterGetSignatureRunner, "os", 1) X(SignatureRunnerDelete, "o", 0)     \
  X(SignatureRunnerResizeInputTensor, "osin", 0) X(SignatureRunnerAllocateTensors, "o", 0)                    \
  X(SignatureRunnerInvoke, "o", 0) X(SignatureRunnerCancel, "o", 0) X(TensorCopyFromBuffer, "obn", 0)         \
  X(TensorCopyToBuffer, "own", 0) X(InterpreterGetInputTensor, "on", 1) X(InterpreterGetOutputTensor, "on", 1) \
  X(SignatureRunnerGetInputTensor, "os", 1) X(SignatureRunnerGetOutputTensor, "os", 1)
#define NUMBER(name, kinds, makes) name,
#define ROW(name, kinds, makes) {"TfLite" #name, kinds, makes},
enum { CALLS(NUMBER) };
static struct { const char *name, *kinds; int makes; Function *real; } calls[] = {CALLS(ROW)};

// As `XnnpackOptions` in harness/exec/src/library.rs.
#define OPTIONS_BYTES 256

typedef struct { Word call, result, arguments[4], bytes[4]; } Record;

static Word call(Word number, Word *with) {
  if (!calls[number].real) calls[number].real = dlsym(RTLD_NEXT, calls[number].name);
  return calls[number].real(with[0], with[1], with[2], with[3]);
}

// $TRACE is a pipe. With much room in it, the two sides seldom have to take turns.
static FILE *open_trace(const char *mode) {
  FILE *file = fopen(getenv("TRACE"), mode);
  fcntl(fileno(file), F_SETPIPE_SZ, 1 << 20);
  static char buffer[1 << 18];
  setvbuf(file, buffer, _IOFBF, sizeof buffer);
  return file;
}

#ifdef RECORD
static void save(Record record) {
  static FILE *file;
  if (!file) file = open_trace("wb");
  for (int at = 0; calls[record.call].kinds[at]; at++) {
    char kind = calls[record.call].kinds[at];
    if (kind == 's') record.bytes[at] = strlen((char *)record.arguments[at]) + 1;
    if (kind == 'x') record.bytes[at] = OPTIONS_BYTES;
    if (kind == 'b' || kind == 'i') record.bytes[at] = (uint32_t)record.arguments[at + 1] * (kind == 'i' ? 4 : 1);
  }
  flockfile(file);
  fwrite(&record, sizeof record, 1, file);
  for (int at = 0; at < 4; at++) fwrite((char *)record.arguments[at], 1, record.bytes[at], file);
  funlockfile(file);
}

// The fuzzer's own resolver makes calls that a plain harness has no need of: see harness/exec/src/resolver.rs.
static int serves_resolver(Record record) {
  static Word xnnpack, teacher, teachers_options;
  switch (record.call) {
    case XNNPackDelegateCreate: xnnpack = record.result; return 0;
    case InterpreterOptionsCreate: teacher = teachers_options = 0; return 0;
    case InterpreterOptionsAddDelegate:
      if (record.arguments[1] != xnnpack) teachers_options = record.arguments[0];
      return teachers_options != 0;
    case InterpreterCreateWithSelectedOps: return !record.result;
    case InterpreterCreate:
      if (teachers_options) teacher = record.result;
      return teachers_options != 0;
    case InterpreterDelete: return record.arguments[0] == teacher;
    default: return 0;
  }
}

static Word record(Record record) {
  // The oracles look at tensors all the time. A plain harness fetches one only to copy.
  static __thread Record lookup;
  static __thread char name[256];
  record.result = call(record.call, record.arguments);
  if (serves_resolver(record)) return record.result;
  if (record.call == InterpreterCreateWithSelectedOps) record.call = InterpreterCreate;
  if (record.call >= SignatureRunnerGetInputTensor) record.arguments[1] = (Word)strncpy(name, (char *)record.arguments[1], 255);
  if (record.call >= InterpreterGetInputTensor) return (lookup = record).result;
  if (record.call == TensorCopyFromBuffer || record.call == TensorCopyToBuffer) {
    if (lookup.result != record.arguments[0]) return record.result;
    save(lookup);
  }
  save(record);
  return record.result;
}

#define WRAP(name, kinds, makes) \
  Word TfLite##name(Word a, Word b, Word c, Word d) { return record((Record){name, 0, {a, b, c, d}}); }
CALLS(WRAP)
#else
// The latest objects, as they were recorded and as they are now. A runner may outlive its case's last model.
static struct { Word then, now; } objects[4096];
static unsigned count;

__attribute__((no_sanitize("address", "coverage"))) void ignore_trace(void) {}

// Ends the process when the trace does.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static FILE *file;
  if (!file) file = open_trace("rb");
  void *blocks[4096];
  int models = 0, held = 0;
  do {
    Record record;
    if (fread(&record, sizeof record, 1, file) != 1) exit(0);
    for (int at = 0; calls[record.call].kinds[at]; at++) {
      char kind = calls[record.call].kinds[at];
      Word *argument = &record.arguments[at];
      unsigned known = count - 1;
      while (kind == 'o' && *argument && objects[known % 4096].then != *argument) known--;
      if (kind == 'o' && *argument) *argument = objects[known % 4096].now;
      if (kind == 'o' || kind == 'n') continue;
      // A model that was not aligned must not be so here either.
      Word misalign = record.call == ModelCreate ? *argument % 16 : 0;
      blocks[held] = malloc(misalign + (kind == 'w' ? record.arguments[at + 1] : record.bytes[at]));
      *argument = (Word)blocks[held++] + misalign;
      if (fread((char *)*argument, 1, record.bytes[at], file) != record.bytes[at]) exit(0);
    }
    Word result = call(record.call, record.arguments);
    if (calls[record.call].makes) objects[count % 4096].then = record.result, objects[count++ % 4096].now = result;
    models += (record.call == ModelCreate && result) - (record.call == ModelDelete);
  } while (models > 0);
  while (held) free(blocks[--held]);
  return 0;
}
#endif
