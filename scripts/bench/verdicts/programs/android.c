// Loads Google's Android build of TFLite, from the file that the variable LIBRARY names, into an aarch64 program.
// It serves that one library, and shares nothing with the product's loader.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "app.h"

static char *image;
static size_t image_size;
static Elf64_Ehdr *header;
static Elf64_Sym *symbols, *symbols_end;
static char *names, *unwind_table;

// Keeps the word that Android uses as its stack protector away from other variables.
static __thread volatile _Alignas(64) char thread_padding;

// Android's mutex is unlocked while its second word is 0, and its condition has room for a count.
typedef struct { int kind; atomic_int owner; int depth; } Mutex;
static int mutex_init(Mutex *mutex) { return *mutex = (Mutex){}, 0; }
static int mutex_lock(Mutex *mutex) {
  while (mutex->owner != gettid() && !atomic_compare_exchange_strong(&mutex->owner, &(int){0}, gettid())) sched_yield();
  return mutex->depth++, 0;
}
static int mutex_unlock(Mutex *mutex) { return --mutex->depth == 0 ? mutex->owner = 0 : 0; }
static int condition_signal(atomic_int *count) { return ++*count, 0; }
static int condition_wait(atomic_int *count, Mutex *mutex) {
  int seen = *count;
  mutex_unlock(mutex);
  while (*count == seen) usleep(200);
  return mutex_lock(mutex);
}
static int create_thread(pthread_t *thread, void *attributes, void *(*start)(void *), void *data) { return pthread_create(thread, NULL, start, data); }
static long ask_system(int question) { return question >= 0x60 ? 8 : getpagesize(); }
static int no_property(const char *name, char *value) { return *value = 0; }
static int zero(void) { return 0; }
static int list_libraries(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data) {
  struct dl_phdr_info own = {(Elf64_Addr)image, "", (void *)(image + header->e_phoff), header->e_phnum};
  return visit(&own, 32, data);
}

// Once the app has set this, no large block is left.
bool is_memory_short;
static bool is_too_large(size_t size) { return size >= 1 << 16 && is_memory_short; }
static void *allocate(size_t size) { return is_too_large(size) ? NULL : malloc(size); }
static int allocate_aligned(void **block, size_t alignment, size_t size) { return is_too_large(size) ? ENOMEM : posix_memalign(block, alignment, size); }
static void *allocate_with_alignment(size_t alignment, size_t size) { void *block = NULL; return allocate_aligned(&block, alignment, size), block; }

static void *import(const Elf64_Sym *symbol) {
  static const struct { const char *name; void *function; } own[] = {
      {"pthread_mutex_init", mutex_init}, {"pthread_mutex_lock", mutex_lock}, {"pthread_mutex_unlock", mutex_unlock},
      {"pthread_cond_signal", condition_signal}, {"pthread_cond_broadcast", condition_signal}, {"pthread_cond_wait", condition_wait},
      {"pthread_create", create_thread}, {"sysconf", ask_system}, {"__errno", __errno_location}, {"__strlen_chk", strlen},
      {"__strchr_chk", strchr}, {"__system_property_get", no_property}, {"dl_iterate_phdr", list_libraries},
      {"malloc", allocate}, {"posix_memalign", allocate_aligned}, {"memalign", allocate_with_alignment},
  };
  // Its log, its signals, and whatever else has a layout of Android's own, do nothing.
  static const char *silent[] = {"pthread_mutex", "pthread_cond", "pthread_attr", "pthread_sigmask", "sig", "dl", "fprintf",
                                 "vfprintf", "fputc", "fwrite", "fflush", "syslog", "openlog", "closelog"};
  const char *name = names + symbol->st_name;
  for (size_t index = 0; index < sizeof own / sizeof *own; index++) {
    if (!strcmp(name, own[index].name)) return own[index].function;
  }
  for (size_t index = 0; index < sizeof silent / sizeof *silent; index++) {
    if (!strncmp(name, silent[index], strlen(silent[index]))) return zero;
  }
  return dlsym(RTLD_DEFAULT, name) ?: ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? NULL : zero;
}

static void apply(uint64_t place, uint64_t info, int64_t addend) {
  const Elf64_Sym *symbol = symbols + ELF64_R_SYM(info);
  char *base = ELF64_R_SYM(info) && !symbol->st_shndx ? import(symbol) : image + symbol->st_value;
  *(char **)(image + place) = base + addend;
}

static int64_t number(const uint8_t **next) {
  int64_t low = *(*next)++;
  return low < 64 ? low : low < 128 ? low - 128 : (int64_t)((uint64_t)number(next) << 7) + low - 128;
}

static void apply_packed(const uint8_t *next) {
  int64_t count = number(&next), place = number(&next), info = 0, addend = 0;
  while (count > 0) {
    int64_t members = number(&next), flags = number(&next), step = flags & 2 ? number(&next) : 0;
    info = flags & 1 ? number(&next) : info;
    addend = (flags & 12) == 12 ? addend + number(&next) : flags & 8 ? addend : 0;
    for (; members > 0; members--, count--) {
      place += flags & 2 ? step : number(&next);
      info = flags & 1 ? info : number(&next);
      addend += (flags & 12) == 8 ? number(&next) : 0;
      apply(place, info, addend);
    }
  }
}

static uint64_t dynamic(const Elf64_Dyn *entry, int64_t tag) { return entry->d_tag == tag ? entry->d_un.d_val : dynamic(entry + 1, tag); }

static void load(void) {
  int file = open(getenv("LIBRARY"), O_RDONLY);
  struct stat status;
  require(fstat(file, &status) == 0, "open the library");
  header = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  image_size = status.st_size + (1 << 20);
  image = mmap(NULL, image_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Elf64_Phdr *segments = (void *)((char *)header + header->e_phoff);
  Elf64_Dyn *entries = NULL;
  for (Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
    if (segment->p_type == PT_LOAD) memcpy(image + segment->p_vaddr, (char *)header + segment->p_offset, segment->p_filesz);
    if (segment->p_flags & PF_X) mprotect(image + segment->p_vaddr, segment->p_memsz, PROT_READ | PROT_EXEC);
    if (segment->p_type == PT_DYNAMIC) entries = (void *)(image + segment->p_vaddr);
    if (segment->p_type == PT_GNU_EH_FRAME) unwind_table = image + segment->p_vaddr;
  }
  symbols = (void *)(image + dynamic(entries, DT_SYMTAB));
  symbols_end = (void *)(image + dynamic(entries, DT_VERSYM));
  names = image + dynamic(entries, DT_STRTAB);
  enum { DT_ANDROID_RELA = 0x60000011 };
  apply_packed((uint8_t *)image + dynamic(entries, DT_ANDROID_RELA) + strlen("APS2"));
  Elf64_Rela *calls = (void *)(image + dynamic(entries, DT_JMPREL));
  for (size_t index = 0; index < dynamic(entries, DT_PLTRELSZ) / sizeof *calls; index++)
    apply(calls[index].r_offset, calls[index].r_info, calls[index].r_addend);
  void (**initialisers)(void) = (void *)(image + dynamic(entries, DT_INIT_ARRAY));
  for (size_t index = 0; index < dynamic(entries, DT_INIT_ARRAYSZ) / sizeof *initialisers; index++) initialisers[index]();
}

int _dl_find_object(void *address, struct dl_find_object *found) {
  static int (*next)(void *, struct dl_find_object *);
  if ((size_t)((char *)address - image) >= image_size) return (next = next ?: dlsym(RTLD_NEXT, "_dl_find_object"))(address, found);
  return *found = (struct dl_find_object){.dlfo_eh_frame = unwind_table}, 0;
}

// As dladdr, for the library.
bool place_in_android_library(unsigned long pc, Dl_info *place) {
  if (pc - (unsigned long)image >= image_size) return false;
  *place = (Dl_info){.dli_fname = "/data/app/com.example.app/base.apk!liblitert-lm.so", .dli_fbase = image};
  return true;
}

static void *find(const char *name) {
  Elf64_Sym *symbol = symbols;
  while (symbol < symbols_end && strcmp(names + symbol->st_name, name)) symbol++;
  require(symbol < symbols_end, "find a function of TFLite");
  return image + symbol->st_value;
}

#define CALLED(X)                                                                                                         \
  X(ModelCreate) X(InterpreterOptionsCreate) X(InterpreterOptionsSetNumThreads) X(InterpreterOptionsAddDelegate)          \
  X(XNNPackDelegateOptionsDefault) X(XNNPackDelegateCreate) X(InterpreterCreate) X(InterpreterDelete)                     \
  X(InterpreterResizeInputTensor) X(InterpreterAllocateTensors) X(InterpreterInvoke) X(InterpreterGetInputTensorCount)    \
  X(InterpreterGetInputTensor) X(InterpreterGetOutputTensor) X(TensorData) X(TensorByteSize) X(TensorDim)                 \
  X(TensorCopyFromBuffer) X(TensorCopyToBuffer)
#define JUMP(name)                                                                                                        \
  static __attribute__((used)) void *to_##name;                                                                           \
  __asm__(".text; .globl TfLite" #name "; TfLite" #name ": adrp x17, to_" #name "; ldr x17, [x17, :lo12:to_" #name "]; br x17");
CALLED(JUMP)

__attribute__((constructor)) static void link_library(void) {
  thread_padding = 0;
  load();
#define BIND(name) to_##name = find("TfLite" #name);
  CALLED(BIND)
}
