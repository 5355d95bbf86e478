// What the C programs share. Each keeps every rule, unless the variable MISTAKE names one of its mistakes.
#pragma once
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static inline bool mistake(const char *name) {
  const char *chosen = getenv("MISTAKE");
  return chosen && strcmp(chosen, name) == 0;
}

static inline long setting(const char *name, long otherwise) {
  const char *value = getenv(name);
  return value ? atol(value) : otherwise;
}

static inline void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "Could not %s\n", what);
  exit(1);
}

#ifdef ON_THE_HEAP
static inline void *new_frame(size_t size) { return calloc(1, size); }
static inline void release_frame(void *frame, size_t size) { (void)size, free(frame); }
#else
// A large block as Android's allocator gives it: a mapping of its own, with an inaccessible page after it.
static inline size_t whole_pages(size_t size) { return (size + getpagesize() - 1) / getpagesize() * getpagesize(); }

static inline void *new_frame(size_t size) {
  size_t usable = whole_pages(size);
  char *block = mmap(NULL, usable + getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(block != MAP_FAILED && mprotect(block + usable, getpagesize(), PROT_NONE) == 0, "map a frame");
  return block;
}

static inline void release_frame(void *frame, size_t size) { munmap(frame, whole_pages(size) + getpagesize()); }
#endif
