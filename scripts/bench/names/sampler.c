// Prints the real stacks at which a timer interrupts this thread, one to a line, as MODULE+OFFSET from the innermost on.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unwind.h>

enum { SAMPLES = 12, DEPTH = 40 };
#ifdef __aarch64__
#define PC(context) (context)->uc_mcontext.pc
enum { INTO_THE_CALL = 4 };
#else
#define PC(context) (context)->uc_mcontext.gregs[REG_RIP]
enum { INTO_THE_CALL = 1 };
#endif

// The Android program has this.
__attribute__((weak)) bool place_in_android_library(unsigned long pc, Dl_info *place);

static struct {
  unsigned long frames[DEPTH];
  int depth;
} samples[SAMPLES];
static volatile int taken;
static timer_t timer;

static void arm_timer(void) {
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000 + 37000 * taken}, NULL);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
  unsigned long pc = _Unwind_GetIP(frame);
  int *depth = &samples[taken].depth;
  if (*depth == 0 && pc != (unsigned long)PC((ucontext_t *)context)) return _URC_NO_REASON;
  samples[taken].frames[*depth] = *depth ? pc - INTO_THE_CALL : pc;
  return ++*depth < DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void take_sample(int signal, siginfo_t *info, void *context) {
  _Unwind_Backtrace(add_frame, context);
  if (++taken < SAMPLES) arm_timer();
}

void start_sampling(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  arm_timer();
}

bool is_sampling(void) { return taken < SAMPLES; }

void print_samples(const char *label) {
  for (int sample = 0; sample < taken; sample++) {
    printf("%s", label);
    for (int depth = 0; depth < samples[sample].depth; depth++) {
      unsigned long pc = samples[sample].frames[depth];
      Dl_info place = {.dli_fname = "unknown"};
      if (!place_in_android_library || !place_in_android_library(pc, &place)) dladdr((void *)pc, &place);
      printf(" %s+%lx", basename(place.dli_fname), pc - (unsigned long)place.dli_fbase);
    }
    putchar('\n');
  }
  fflush(stdout);
}
