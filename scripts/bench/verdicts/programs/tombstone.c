// Linked into the aarch64 programs. Prints the real signal, registers and frames of a crash as Android lays them out.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

static unsigned long crashed_at;
static int frames_printed;

// android.c has this.
__attribute__((weak)) bool place_in_android_library(unsigned long pc, Dl_info *place);

static const char *code_name(const siginfo_t *info) {
  if (info->si_code == SI_TKILL) return "SI_TKILL";
  if (info->si_signo == SIGSEGV && info->si_code == SEGV_MAPERR) return "SEGV_MAPERR";
  if (info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR) return "SEGV_ACCERR";
  if (info->si_signo == SIGBUS && info->si_code == BUS_ADRERR) return "BUS_ADRERR";
  if (info->si_signo == SIGBUS && info->si_code == BUS_ADRALN) return "BUS_ADRALN";
  return "?";
}

// glibc chooses these routines at load time, and exports no name for the chosen one. Android's C library has their names.
static void name_copy_routine(unsigned long pc, Dl_info *place) {
  const char *names[] = {"memcpy", "memmove", "memset"};
  void *start = _Unwind_FindEnclosingFunction((void *)(pc + 1));
  for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
    if (start != dlsym(RTLD_DEFAULT, names[index])) continue;
    place->dli_sname = names[index];
    place->dli_saddr = start;
    return;
  }
}

static bool print_line(unsigned long pc) {
  Dl_info place = {.dli_fname = "<unknown>"};
  bool is_mapped = (place_in_android_library && place_in_android_library(pc, &place)) || dladdr((void *)pc, &place);
  name_copy_routine(pc, &place);
  fprintf(stderr, "      #%02d pc %016lx  %s", frames_printed++, pc - (unsigned long)place.dli_fbase, place.dli_fname);
#ifndef WITHOUT_NAMES
  if (place.dli_sname) fprintf(stderr, " (%s+%lu)", place.dli_sname, pc - (unsigned long)place.dli_saddr);
#endif
  fputc('\n', stderr);
  return is_mapped;
}

static _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *unused) {
  (void)unused;
  static bool is_past_the_handler;
  unsigned long pc = _Unwind_GetIP(context);
  if (!is_past_the_handler && pc != crashed_at) return _URC_NO_REASON;
  if (is_past_the_handler && pc == 0) return _URC_END_OF_STACK;
  if (is_past_the_handler) pc -= 4;  // From the return address to the call.
  is_past_the_handler = true;
  return print_line(pc) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void print_tombstone(int number, siginfo_t *info, void *context) {
  static atomic_flag has_crashed;
  while (atomic_flag_test_and_set(&has_crashed)) pause();
  mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
  fputs("*** *** *** *** *** *** *** *** *** *** *** *** *** *** *** ***\nABI: 'arm64'\n", stderr);
  fprintf(stderr, "pid: %d, tid: %d, name: app  >>> com.example.app <<<\n", getpid(), gettid());
  fprintf(stderr, "signal %d (SIG%s), code %d (%s), ", number, sigabbrev_np(number), info->si_code, code_name(info));
  if (info->si_code > 0) fprintf(stderr, "fault addr 0x%016lx\n", (unsigned long)info->si_addr);
  else fputs("fault addr --------\n", stderr);
  for (int index = 0; index < 30; index++) {
    bool ends_row = index % 4 == 3 || index == 29;
    fprintf(stderr, "%sx%-2d %016llx%s", index % 4 ? "  " : "    ", index, machine->regs[index], ends_row ? "\n" : "");
  }
  fprintf(stderr, "    lr  %016llx  sp  %016llx  pc  %016llx  pst %016llx\n\nbacktrace:\n", machine->regs[30], machine->sp,
          machine->pc, machine->pstate);
  // Android's unwinder leaves code that has no unwind entry through the link register.
  if (!_Unwind_FindEnclosingFunction((void *)(machine->pc + 1))) {
    print_line(machine->pc);
    machine->pc = machine->regs[30] - 4;
  }
  crashed_at = machine->pc;
  _Unwind_Backtrace(print_frame, NULL);
  _exit(128 + number);
}

__attribute__((constructor)) static void install(void) {
  const int signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};
  struct sigaction action = {.sa_sigaction = print_tombstone, .sa_flags = SA_SIGINFO};
  for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) sigaction(signals[index], &action, NULL);
}
