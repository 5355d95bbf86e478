// Runs an arm64 Android build of TFLite on glibc. The agent and the bundles' programs both compile these files.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The program supplies this. It reports a failure of this code, as against one of the library, and does not return.
_Noreturn void android_give_up(const char *why);

// Maps the library unchanged, binds its imports, and runs its initialisers.
void android_load(const char *path);

// A function that the library exports, or NULL.
void *android_export(const char *name);

// A function of TFLite's C API as the newest releases declare it, or NULL.
void *android_through_c_api(const char *name);

// A function of TFLite's C API that does its work through the library's JNI functions, or NULL.
void *android_through_jni(const char *name);

// The address at which the library lies, if it holds this address, and else 0.
uintptr_t android_base_of(uintptr_t address);

typedef enum { CORES_OF_THIS_MACHINE, CORES_OF_TWO_KINDS, CORES_BIG_ONES_OFFLINE } Cores;

// What the library finds of the phone.
typedef struct {
  Cores cores;
  // A small block stays readable once it is freed, as with Android's allocator.
  bool keeps_freed_blocks;
  // The large allocations fail from this one on, counted from 1. With 0, none does.
  uint32_t failing_allocation;
} Phone;

void android_set_phone(Phone wanted);

// The rest is shared among these files alone.

// A table of these ends with an empty one.
typedef struct {
  const char *name;
  void *address;
} Symbol;

// Enters PREFIX_NAME into a table as NAME.
#define SYMBOL(prefix, name) {#name, (void *)prefix##_##name}

extern const Symbol android_loader_symbols[], android_thread_symbols[], android_phone_symbols[];

void *android_find(const Symbol *table, const char *name);

// What stands in for a symbol of Android's own libraries, or NULL.
void *android_import(const char *name);

__attribute__((format(printf, 1, 2))) _Noreturn void android_fail(const char *format, ...);
