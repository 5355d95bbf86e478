// Makes a stale or overlong access fault at once, and prints the fault as a tombstone would.
// It changes no call: with the usual malloc the same access happens, and whether it faults is luck.
//
// A block of 128 bytes or more ends against an unmapped page, and free() unmaps it for good.
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

#define FIRST 0x1000000000
#define LAST 0x5000000000
#define HEADER 16
// Bytes that may be read past a block.
#ifndef SLACK
#define SLACK 0
#endif
static atomic_uintptr_t next = FIRST;
static atomic_int alive;

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
static int is_guarded(void *block) { return (uintptr_t)block >= FIRST && (uintptr_t)block < LAST; }
static size_t *size_of(void *block) { return (size_t *)((char *)block - HEADER); }

void *memalign(size_t alignment, size_t size) {
  size_t page = getpagesize();
  // The kernel limits a process's mappings.
  if (size < (alive < 16384 ? 128 : 65536) || size > LAST - FIRST || alignment > page)
    return __libc_memalign(alignment, size);
  size += SLACK;
  size_t padded = round_up(size, alignment > HEADER ? alignment : HEADER), length = round_up(HEADER + padded, page);
  char *start = (char *)atomic_fetch_add(&next, length + page);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  if (!is_guarded(start + length) || mmap(start, length, PROT_READ | PROT_WRITE, flags, -1, 0) != start)
    return __libc_memalign(alignment, size);
  alive++;
  *size_of(start + length - padded) = size;
  return start + length - padded;
}

void free(void *block) {
  if (!is_guarded(block)) return __libc_free(block);
  char *start = (char *)((uintptr_t)size_of(block) / getpagesize() * getpagesize());
  munmap(start, (char *)block + *size_of(block) - start);
  alive--;
}

void *malloc(size_t size) { return memalign(HEADER, size); }
void *aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }
int posix_memalign(void **block, size_t alignment, size_t size) { return (*block = memalign(alignment, size)) ? 0 : ENOMEM; }

void *calloc(size_t count, size_t size) {
  void *block = __builtin_mul_overflow(count, size, &size) ? NULL : malloc(size);
  return block && !is_guarded(block) ? memset(block, 0, size) : block;
}

void *realloc(void *block, size_t size) {
  size_t old = is_guarded(block) ? *size_of(block) : malloc_usable_size(block);
  void *moved = malloc(size);
  if (moved && block) {
    memcpy(moved, block, old < size ? old : size);
    free(block);
  }
  return moved;
}

// A program on an Android library has this.
__attribute__((weak)) void print_android_stack(mcontext_t *machine);

static void report(int signal, siginfo_t *info, void *context) {
  static atomic_flag taken;
  while (atomic_flag_test_and_set(&taken)) pause();
  const char *segv[] = {"SEGV_MAPERR", "SEGV_ACCERR"}, *bus[] = {"BUS_ADRALN", "BUS_ADRERR"};
  int code = info->si_code, named = (code == 1 || code == 2) && (signal == SIGSEGV || signal == SIGBUS);
  char text[2048], *end = text;
  end += sprintf(end, "signal %d (SIG%s), code %d (%s), fault addr 0x%016lx\n", signal, sigabbrev_np(signal), code,
                 !named ? "OTHER" : (signal == SIGSEGV ? segv : bus)[code - 1], code > 0 ? (long)info->si_addr : 0);
#ifdef __aarch64__
  for (int x = 0; x < 8; x++)
    end += sprintf(end, "    x%d  %016llx%s", x, ((ucontext_t *)context)->uc_mcontext.regs[x], x % 4 == 3 ? "\n" : "");
#endif
  (void)!write(2, text, end - text);
  void *frames[24];
  if (print_android_stack) print_android_stack(&((ucontext_t *)context)->uc_mcontext);
  else backtrace_symbols_fd(frames, backtrace(frames, 24), 2);
  _exit(128 + signal);
}

__attribute__((constructor)) static void install(void) {
  void *frame;
  backtrace(&frame, 1);  // Its first call allocates.
  int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  for (int index = 0; index < 6; index++)
    sigaction(signals[index], &(struct sigaction){.sa_sigaction = report, .sa_flags = SA_SIGINFO}, NULL);
}
