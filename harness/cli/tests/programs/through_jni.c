// Drives a real JNI library for Linux through jni.c, and reads the processor that phone.c makes up.
#include "android.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *android_export(const char *name) { return dlsym(dlopen("libtensorflowlite_jni.so", RTLD_NOW), name); }
void android_fail(const char *format, ...) { puts(format), exit(3); }

void *android_find(const Symbol *table, const char *name) {
  while (table->name && strcmp(table->name, name)) table++;
  return table->address;
}

#define CALL(name, ...) ((long (*)())android_through_jni("TfLite" #name))(__VA_ARGS__)

static void run_model(const char *path) {
  int file = open(path, O_RDONLY), values[] = {10, 20, 30}, results[3];
  long size = lseek(file, 0, SEEK_END), options = CALL(InterpreterOptionsCreate);
  if (CALL(ModelCreate, values, sizeof values)) exit(1);
  long model = CALL(ModelCreate, mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0), size);
  CALL(InterpreterOptionsSetNumThreads, options, 1);
  long interpreter = CALL(InterpreterCreate, model, options);
  long input = CALL(InterpreterGetInputTensor, interpreter, 0), output = CALL(InterpreterGetOutputTensor, interpreter, 0);
  int failed = CALL(TensorData, input) || (int)CALL(InterpreterResizeInputTensor, interpreter, 0, (int[]){3}, 1) ||
               (int)CALL(InterpreterAllocateTensors, interpreter) || !(int)CALL(TensorCopyFromBuffer, input, values, 8L) ||
               (int)CALL(TensorCopyFromBuffer, input, values, sizeof values) || (int)CALL(InterpreterInvoke, interpreter) ||
               (int)CALL(TensorCopyToBuffer, output, results, sizeof results);
  if (failed) exit(1);
  printf("%s: shape [%d], %ld bytes, %d %d %d\n", (char *)CALL(Version), (int)CALL(TensorDim, output, 0),
         CALL(TensorByteSize, output), results[0], results[1], results[2]);
  CALL(InterpreterDelete, interpreter);
  CALL(ModelDelete, model);
}

static void show(const char *label, const char *path) {
  int (*open_on_phone)(const char *, int, int) = android_find(android_phone_symbols, "open");
  char text[64] = "is offline\n";
  int file = open_on_phone(path, O_RDONLY, 0);
  if (file >= 0) text[read(file, text, sizeof text - 1)] = 0;
  printf("%s %s", label, text);
}

int main(int count, char **arguments) {
  run_model(arguments[1]);
  android_set_phone((Phone){.cores = CORES_BIG_ONES_OFFLINE});
  show("present", "/sys/devices/system/cpu/present");
  show("online", "/sys/devices/system/cpu/online");
  show("cpu7", "/sys/devices/system/cpu/cpu7/cpufreq/cpuinfo_max_freq");
}
