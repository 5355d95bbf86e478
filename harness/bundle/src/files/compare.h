// Compares the outputs of two interpreters, and ends the program at the first difference.
#include <math.h>
#include <stdint.h>

#include "support.h"

int TfLiteInterpreterGetOutputTensorCount(TfLiteInterpreter *);
size_t TfLiteSignatureRunnerGetOutputCount(TfLiteSignatureRunner *);
int TfLiteTensorType(const TfLiteTensor *);
int TfLiteTensorNumDims(const TfLiteTensor *);
int TfLiteTensorDim(const TfLiteTensor *, int axis);
enum { kFloat32 = 1, kInt32 = 2, kUInt8 = 3, kInt64 = 4, kInt16 = 7, kComplex64 = 8, kInt8 = 9 };

// A float may be off by `absolute`, plus `relative` times the reference's value. A quantised value may be off by `steps`.
typedef struct { double absolute, relative; int steps; } Tolerance;

static inline size_t element_size(int type) {
  return type == kInt64 ? 8 : type == kFloat32 || type == kComplex64 || type == kInt32 ? 4 : type == kInt16 ? 2 : 1;
}

// A long double holds every int64 exactly. A complex number counts as two floats.
static inline long double element(const TfLiteTensor *tensor, size_t place) {
  void *data = TfLiteTensorData(tensor);
  switch (TfLiteTensorType(tensor)) {
    case kFloat32: case kComplex64: return ((float *)data)[place];
    case kInt64: return ((int64_t *)data)[place];
    case kInt32: return ((int32_t *)data)[place];
    case kInt16: return ((int16_t *)data)[place];
    case kInt8: return ((int8_t *)data)[place];
    default: return ((uint8_t *)data)[place];
  }
}

static inline bool agree(int type, long double value, long double expected, Tolerance tolerance) {
  if (value == expected || (isnan(value) && isnan(expected))) return true;
  long double error = value < expected ? expected - value : value - expected, size = expected < 0 ? -expected : expected;
  if (type == kUInt8 || type == kInt8 || type == kInt16) return error <= tolerance.steps;
  if ((type != kFloat32 && type != kComplex64) || tolerance.relative == 0) return false;
  // Kernels differ in what they give for a result that is not finite.
  return !(size < 1e30) || error <= tolerance.absolute + tolerance.relative * size;
}

static inline void compare(int output, const TfLiteTensor *tensor, const TfLiteTensor *reference, Tolerance tolerance) {
  int type = TfLiteTensorType(tensor), rank = TfLiteTensorNumDims(tensor);
  bool same_shape = rank == TfLiteTensorNumDims(reference) && TfLiteTensorByteSize(tensor) == TfLiteTensorByteSize(reference);
  for (int axis = 0; same_shape && axis < rank; axis++) same_shape = TfLiteTensorDim(tensor, axis) == TfLiteTensorDim(reference, axis);
  if (!same_shape) fprintf(stderr, "the outputs differ: output %d has another shape than the reference\n", output), exit(1);
  for (size_t place = 0; place < TfLiteTensorByteSize(tensor) / element_size(type); place++) {
    long double value = element(tensor, place), expected = element(reference, place);
    if (agree(type, value, expected, tolerance)) continue;
    fprintf(stderr, "the outputs differ: element %zu of output %d is %.9Lg, and %.9Lg in the reference\n", place, output, value, expected);
    exit(1);
  }
}

static inline void compare_interpreters(TfLiteInterpreter *interpreter, TfLiteInterpreter *reference, Tolerance tolerance) {
  for (int output = 0; output < TfLiteInterpreterGetOutputTensorCount(interpreter); output++)
    compare(output, TfLiteInterpreterGetOutputTensor(interpreter, output), TfLiteInterpreterGetOutputTensor(reference, output), tolerance);
}

static inline void compare_runners(TfLiteSignatureRunner *runner, TfLiteSignatureRunner *reference, Tolerance tolerance) {
  for (size_t output = 0; output < TfLiteSignatureRunnerGetOutputCount(runner); output++) {
    const char *name = TfLiteSignatureRunnerGetOutputName(runner, output);
    compare(output, TfLiteSignatureRunnerGetOutputTensor(runner, name), TfLiteSignatureRunnerGetOutputTensor(reference, name), tolerance);
  }
}
