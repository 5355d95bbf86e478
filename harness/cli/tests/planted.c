/* Planted faults for the oracles: the real library, with one function changed to misbehave. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void *TfLiteInterpreterGetOutputTensor(void *interpreter, int index);
size_t TfLiteTensorByteSize(void *tensor);
char *TfLiteTensorData(void *tensor);

int __asan_address_is_poisoned(void *address);
void *__asan_region_is_poisoned(void *start, size_t size);
void __asan_report_load4(void *address);
int __sanitizer_get_ownership(void *block);

/* Keeps the compiler from seeing what becomes of a value. */
static inline void *hidden(void *volatile value) { return value; }

/* No fault: it aborts unless every kind of block is poisoned just where it should be. */
static inline void check_heap(void) {
  static __thread size_t size;
  size = size % 40000 + 1 + size / 16;
  char *plain = malloc(size), *zeroed = calloc(size, 1), *aligned, *moved = realloc(memset(malloc(size), 7, size), size + 9);
  if (posix_memalign((void **)&aligned, 64, size) || (size_t)aligned % 64 || zeroed[size - 1] || moved[size - 1] != 7) abort();
  if (!__sanitizer_get_ownership(plain)) dprintf(2, "checked a block of the quick heap\n");
  char *blocks[] = {plain, zeroed, aligned, moved};
  for (int place = 0; place < 4; place++) {
    char *block = blocks[place], *end = block + size + (block == moved ? 9 : 0);
    if (__asan_region_is_poisoned(block, end - block)) abort();
    for (int step = 0; step < 16; step++)
      if (!__asan_address_is_poisoned(block - 1 - step) || !__asan_address_is_poisoned(end + step)) abort();
    free(hidden(block));
    if (!__asan_address_is_poisoned(block) || !__asan_address_is_poisoned(end - 1)) abort();
  }
}

int TfLiteInterpreterInvoke(void *interpreter) {
  int status = ((int (*)(void *))dlsym(RTLD_NEXT, __func__))(interpreter);
#if defined(wrong_output)
  TfLiteTensorData(TfLiteInterpreterGetOutputTensor(interpreter, 0))[3] ^= 1;
#elif defined(wrongly_refused)
  status = 1;
#elif defined(crash)
  abort();
#elif defined(crash_on_one_element)
  if (status == 0 && TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(interpreter, 0)) == 4) abort();
#elif defined(crash_on_odd_large)
  size_t elements = status == 0 ? TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(interpreter, 0)) / 4 : 0;
  if (elements > 10000 && elements % 2 == 1) abort();
#elif defined(crash_in_a_long_process)
  /* No input crashes alone, since none invokes so often. */
  static int invokes;
  if (++invokes == 500) *(volatile char *)0x1234560 = 1;
#elif defined(stray_write_on_one_element)
  if (status == 0 && TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(interpreter, 0)) == 4) *(volatile char *)0x1234560 = 1;
#elif defined(read_past_a_block)
  /* First it takes more addresses than the guard allocator has, as a fuzzer does within minutes. */
  for (int count = 0; count < 300; count++) {
    void *volatile large = malloc((size_t)1 << 30);
    free(large);
  }
  volatile char *block = malloc(256);
  (void)block[256];
  free((char *)block);
#elif defined(overrun_small_blocks)
  /* Blocks this small have no guard. The C library notices the damage, and aborts while it holds its lock.
     First its cache, which needs no lock, is emptied. */
  for (int count = 0; count < 1000; count++) {
    void *volatile kept = malloc(count % 128);
    (void)kept;
  }
  for (;;) {
    volatile char *block = malloc(24);
    for (int place = 0; place < 40; place++) block[place] = -1;
  }
#elif defined(heap_control)
  check_heap();
#elif defined(heap_overflow)
  memset(hidden(malloc(21)), 0, (size_t)hidden((void *)22));
#elif defined(heap_use_after_free)
  void *block = malloc(100);
  free(hidden(block));
  for (int count = 0; count < 100; count++) hidden(malloc(100));
  memset(hidden(block), 0, (size_t)hidden((void *)1));
#elif defined(heap_double_free)
  void *block = malloc(100);
  free(hidden(block));
  free(hidden(block));
#elif defined(failed_check_with_process) || defined(failed_check_holding_memory)
  if (status == 0 && TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(interpreter, 0)) == 4) {
    FILE *processes = getenv("TFLITE_REPRO_WORKER") ? fopen("processes", "a") : NULL;
    if (processes) fprintf(processes, "%d\n", getpid()), fclose(processes);
#ifdef failed_check_holding_memory
    if (processes) memset(hidden(malloc(600 << 20)), 1, 600 << 20);
#endif
    /* What instrumented code does in the place of a read past a block. */
    __asan_report_load4((char *)malloc(40) + 40);
  }
#elif defined(slow)
  usleep(700000);
#elif defined(hang_on_one_element)
  while (status == 0 && TfLiteTensorByteSize(TfLiteInterpreterGetOutputTensor(interpreter, 0)) == 4) pause();
#elif defined(crash_on_large_output)
  if (status == 0 && *(float *)TfLiteTensorData(TfLiteInterpreterGetOutputTensor(interpreter, 0)) > 100) abort();
#elif defined(hang)
  for (;;) pause();
#endif
  return status;
}

int TfLiteTensorCopyFromBuffer(void *tensor, const void *data, size_t size) {
  int status = ((int (*)(void *, const void *, size_t))dlsym(RTLD_NEXT, __func__))(tensor, data, size);
#if defined(wrongly_accepted)
  status = 0;
#elif defined(refusal_wrote)
  if (status != 0) TfLiteTensorData(tensor)[0] ^= 1;
#elif defined(wrong_copy)
  if (status == 0) TfLiteTensorData(tensor)[size - 1] = 0;
#endif
  return status;
}
