// Android's mutexes, conditions, thread attributes and signal sets. They are smaller than glibc's, and less aligned.
#include "android.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// A static initialiser leaves its kind in the first word, and zeros elsewhere.
typedef struct {
  uint32_t kind;
  atomic_uint state, owner;
  uint32_t depth;
} Mutex;
enum { KIND_SHIFT = 14, RECURSIVE = 1 << KIND_SHIFT, DESTROYED = 0xffff };
enum { FREE, HELD, AWAITED };

typedef struct {
  uint32_t clock;
  atomic_uint signals;
} Condition;

typedef struct {
  size_t stack_bytes;
  int is_detached;
} Attributes;

// Gives the error, and leaves errno alone.
static int futex(atomic_uint *word, int operation, uint32_t value, const struct timespec *deadline) {
  int before = errno;
  bool failed = syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, deadline, NULL, FUTEX_BITSET_MATCH_ANY) < 0;
  int error = failed ? errno : 0;
  errno = before;
  return error;
}

// Android aborts with these words.
static void check_alive(const Mutex *mutex, const char *function) {
  if (mutex->kind != DESTROYED) return;
  fprintf(stderr, "FORTIFY: %s called on a destroyed mutex\n", function);
  abort();
}

static int bionic_pthread_mutexattr_init(long *kind) { return *kind = 0; }
static int bionic_pthread_mutexattr_settype(long *kind, int wanted) { return *kind = wanted, 0; }
static int bionic_pthread_mutex_init(Mutex *mutex, const long *kind) { return *mutex = (Mutex){kind ? *kind << KIND_SHIFT : 0}, 0; }

static int bionic_pthread_mutex_destroy(Mutex *mutex) {
  check_alive(mutex, "pthread_mutex_destroy");
  if (mutex->state != FREE) return EBUSY;
  mutex->kind = DESTROYED;
  return 0;
}

static int bionic_pthread_mutex_trylock(Mutex *mutex) {
  check_alive(mutex, "pthread_mutex_trylock");
  if (mutex->kind == RECURSIVE && mutex->owner == (unsigned)gettid()) return mutex->depth++, 0;
  if (!atomic_compare_exchange_strong(&mutex->state, &(unsigned){FREE}, HELD)) return EBUSY;
  if (mutex->kind == RECURSIVE) mutex->owner = gettid();
  return 0;
}

static int bionic_pthread_mutex_lock(Mutex *mutex) {
  check_alive(mutex, "pthread_mutex_lock");
  if (bionic_pthread_mutex_trylock(mutex) == 0) return 0;
  while (atomic_exchange(&mutex->state, AWAITED) != FREE) futex(&mutex->state, FUTEX_WAIT, AWAITED, NULL);
  if (mutex->kind == RECURSIVE) mutex->owner = gettid();
  return 0;
}

static int bionic_pthread_mutex_unlock(Mutex *mutex) {
  check_alive(mutex, "pthread_mutex_unlock");
  if (mutex->depth > 0) return mutex->depth--, 0;
  mutex->owner = 0;
  if (atomic_exchange(&mutex->state, FREE) == AWAITED) futex(&mutex->state, FUTEX_WAKE, 1, NULL);
  return 0;
}

static int bionic_pthread_condattr_init(long *clock) { return *clock = CLOCK_REALTIME, 0; }
static int bionic_pthread_condattr_setclock(long *clock, int wanted) { return *clock = wanted, 0; }
static int bionic_pthread_cond_init(Condition *condition, const long *clock) { return *condition = (Condition){clock ? *clock : 0}, 0; }

static int wake(Condition *condition, int count) {
  condition->signals++;
  futex(&condition->signals, FUTEX_WAKE, count, NULL);
  return 0;
}

static int bionic_pthread_cond_signal(Condition *condition) { return wake(condition, 1); }
static int bionic_pthread_cond_broadcast(Condition *condition) { return wake(condition, INT_MAX); }

static int bionic_pthread_cond_timedwait(Condition *condition, Mutex *mutex, const struct timespec *deadline) {
  unsigned seen = condition->signals;
  int wait = FUTEX_WAIT_BITSET | (condition->clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0);
  bionic_pthread_mutex_unlock(mutex);
  int error = futex(&condition->signals, wait, seen, deadline);
  bionic_pthread_mutex_lock(mutex);
  return error == ETIMEDOUT ? error : 0;
}

static int bionic_pthread_cond_wait(Condition *condition, Mutex *mutex) { return bionic_pthread_cond_timedwait(condition, mutex, NULL); }

static int bionic_pthread_attr_init(Attributes *attributes) { return *attributes = (Attributes){}, 0; }
static int bionic_pthread_attr_setstacksize(Attributes *attributes, size_t bytes) { return attributes->stack_bytes = bytes, 0; }
static int bionic_pthread_attr_setdetachstate(Attributes *attributes, int state) { return attributes->is_detached = state, 0; }

static int bionic_pthread_create(pthread_t *thread, const Attributes *wanted, void *(*start)(void *), void *argument) {
  enum { USUAL_STACK = 1 << 20 };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, wanted && wanted->stack_bytes > USUAL_STACK ? wanted->stack_bytes : USUAL_STACK);
  if (wanted && wanted->is_detached) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  int error = pthread_create(thread, &attributes, start, argument);
  pthread_attr_destroy(&attributes);
  return error;
}

// A set of signals is one word.
static int bionic_sigemptyset(uint64_t *set) { return *set = 0; }
static int bionic_sigfillset(uint64_t *set) { return *set = UINT64_MAX, 0; }
static int bionic_sigdelset(uint64_t *set, int number) { return *set &= ~(1ul << (number - 1)), 0; }

static int bionic_pthread_sigmask(int how, const uint64_t *wanted, uint64_t *before) {
  sigset_t set = {{wanted ? *wanted : 0}}, old;
  int error = pthread_sigmask(how, wanted ? &set : NULL, &old);
  if (before) memcpy(before, &old, sizeof *before);
  return error;
}

typedef struct {
  int flags;
  void *handler;
  uint64_t mask;
  void *restorer;
} Action;

static int bionic_sigaction(int number, const Action *wanted, Action *before) {
  struct sigaction action = {}, old;
  if (wanted) action = (struct sigaction){.sa_flags = wanted->flags, .sa_handler = wanted->handler, .sa_mask = {{wanted->mask}}};
  if (sigaction(number, wanted ? &action : NULL, &old)) return -1;
  if (before) *before = (Action){old.sa_flags, old.sa_handler, old.sa_mask.__val[0]};
  return 0;
}

// A jmp_buf has 256 bytes. glibc keeps within those, as long as it saves no signal mask.
int bionic_sigsetjmp(void *buffer, int saves_mask);
__asm__(".text; .type bionic_sigsetjmp, %function; bionic_sigsetjmp: mov w1, #0; b __sigsetjmp");

static int nothing_to_destroy(void) { return 0; }

const Symbol android_thread_symbols[] = {
    SYMBOL(bionic, pthread_mutexattr_init),
    SYMBOL(bionic, pthread_mutexattr_settype),
    SYMBOL(bionic, pthread_mutex_init),
    SYMBOL(bionic, pthread_mutex_destroy),
    SYMBOL(bionic, pthread_mutex_trylock),
    SYMBOL(bionic, pthread_mutex_lock),
    SYMBOL(bionic, pthread_mutex_unlock),
    SYMBOL(bionic, pthread_condattr_init),
    SYMBOL(bionic, pthread_condattr_setclock),
    SYMBOL(bionic, pthread_cond_init),
    SYMBOL(bionic, pthread_cond_signal),
    SYMBOL(bionic, pthread_cond_broadcast),
    SYMBOL(bionic, pthread_cond_timedwait),
    SYMBOL(bionic, pthread_cond_wait),
    SYMBOL(bionic, pthread_attr_init),
    SYMBOL(bionic, pthread_attr_setstacksize),
    SYMBOL(bionic, pthread_attr_setdetachstate),
    SYMBOL(bionic, pthread_create),
    SYMBOL(bionic, sigemptyset),
    SYMBOL(bionic, sigfillset),
    SYMBOL(bionic, sigdelset),
    SYMBOL(bionic, pthread_sigmask),
    SYMBOL(bionic, sigaction),
    SYMBOL(bionic, sigsetjmp),
    {"siglongjmp", siglongjmp},
    {"pthread_mutexattr_destroy", nothing_to_destroy},
    {"pthread_condattr_destroy", nothing_to_destroy},
    {"pthread_cond_destroy", nothing_to_destroy},
    {"pthread_attr_destroy", nothing_to_destroy},
    {},
};
