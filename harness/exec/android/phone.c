// What the library finds of the phone: its processor and its heap.
#include "android.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static Phone phone;

void android_set_phone(Phone wanted) { phone = wanted; }

// The made-up processor has six Cortex-A55 and two Cortex-A76, as many phones do.
enum { CORES = 8, LITTLE_CORES = 6 };
#define CPU_FOLDER "/sys/devices/system/cpu/"

static int online_cores(void) { return phone.cores == CORES_BIG_ONES_OFFLINE ? LITTLE_CORES : CORES; }

static void write_cpuinfo(int file) {
  for (int core = 0; core < online_cores(); core++) {
    dprintf(file, "processor\t: %d\nBogoMIPS\t: 38.40\n", core);
    dprintf(file, "Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp\n");
    dprintf(file, "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x1\n");
    dprintf(file, "CPU part\t: %s\nCPU revision\t: 0\n\n", core < LITTLE_CORES ? "0xd05" : "0xd0b");
  }
}

// Says whether there is such a file in CPU_FOLDER. A core that is offline has none.
static bool write_cpu_file(int file, const char *name) {
  if (!strcmp(name, "kernel_max")) return dprintf(file, "%d\n", CORES - 1);
  if (!strcmp(name, "possible") || !strcmp(name, "present")) return dprintf(file, "0-%d\n", CORES - 1);
  if (!strcmp(name, "online")) return dprintf(file, "0-%d\n", online_cores() - 1);
  int core, start = 0;
  if (sscanf(name, "cpu%d/%n", &core, &start) != 1 || core >= online_cores()) return false;
  bool is_big = core >= LITTLE_CORES;
  name += start;
  if (!strcmp(name, "cpufreq/cpuinfo_max_freq")) return dprintf(file, "%d\n", is_big ? 2400000 : 1800000);
  if (!strcmp(name, "cpufreq/cpuinfo_min_freq")) return dprintf(file, "%d\n", is_big ? 700000 : 300000);
  if (!strcmp(name, "topology/physical_package_id")) return dprintf(file, "%d\n", is_big);
  if (!strcmp(name, "topology/core_id")) return dprintf(file, "%d\n", core % LITTLE_CORES);
  if (!strcmp(name, "topology/thread_siblings_list")) return dprintf(file, "%d\n", core);
  if (!strcmp(name, "topology/core_siblings_list")) return dprintf(file, is_big ? "6-7\n" : "0-5\n");
  return false;
}

static int bionic_open(const char *path, int flags, int mode) {
  bool is_cpuinfo = !strcmp(path, "/proc/cpuinfo"), is_of_cpu = !strncmp(path, CPU_FOLDER, strlen(CPU_FOLDER));
  if (phone.cores == CORES_OF_THIS_MACHINE || !(is_cpuinfo || is_of_cpu)) return open(path, flags, mode);
  int file = memfd_create("cpu", MFD_CLOEXEC);
  if (file < 0) android_fail("cannot make up the processor's files: %m");
  if (is_cpuinfo) write_cpuinfo(file);
  else if (!write_cpu_file(file, path + strlen(CPU_FOLDER))) return close(file), errno = ENOENT, -1;
  lseek(file, 0, SEEK_SET);
  return file;
}

static int bionic___open_2(const char *path, int flags) { return bionic_open(path, flags, 0); }

// Every thread runs on the first core of a made-up processor.
static long bionic_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  long result = syscall(number, first, second, third, fourth, fifth, sixth);
  if (number == SYS_getcpu && first && phone.cores != CORES_OF_THIS_MACHINE) *(unsigned *)first = 0;
  return result;
}

// Android numbers the questions in its own way.
static long bionic_sysconf(int question) {
  enum { CLOCK_TICKS = 0x06, PAGESIZE = 0x27, PAGE_SIZE = 0x28, CORES_PRESENT = 0x60, CORES_ONLINE = 0x61, PHYSICAL_PAGES = 0x62 };
  bool is_made_up = phone.cores != CORES_OF_THIS_MACHINE;
  switch (question) {
    case CLOCK_TICKS: return sysconf(_SC_CLK_TCK);
    case PAGESIZE: case PAGE_SIZE: return getpagesize();
    case CORES_PRESENT: return is_made_up ? CORES : sysconf(_SC_NPROCESSORS_CONF);
    case CORES_ONLINE: return is_made_up ? online_cores() : sysconf(_SC_NPROCESSORS_ONLN);
    case PHYSICAL_PAGES: return sysconf(_SC_PHYS_PAGES);
    default: android_fail("the library calls sysconf(%#x), which this loader lacks", question);
  }
}

// From about this size on, Android's allocator gives a block a mapping of its own.
enum { LARGE_BLOCK = 64 << 10 };
// Keeps a block aligned as malloc's are.
enum { HEADER = 16 };

// The library's blocks start with a header, since no allocator that the program may have tells a block's size.
typedef struct {
  size_t size, distance_from_start;
} Header;

static Header *header_of(void *block) { return (Header *)block - 1; }

static void *bionic_memalign(size_t alignment, size_t size) {
  static atomic_uint large_blocks;
  if (size >= LARGE_BLOCK && phone.failing_allocation && ++large_blocks >= phone.failing_allocation) return errno = ENOMEM, NULL;
  if (alignment < HEADER) alignment = HEADER;
  char *start = size < SIZE_MAX - alignment ? memalign(alignment, alignment + size) : NULL;
  if (!start) return NULL;
  *header_of(start + alignment) = (Header){size, alignment};
  return start + alignment;
}

static void bionic_free(void *block) {
  if (!block) return;
  Header *header = header_of(block);
  // Android's allocator aborts with these words.
  if (header->distance_from_start == 0) fputs("Scudo ERROR: invalid chunk state when deallocating\n", stderr), abort();
  if (phone.keeps_freed_blocks && header->size < LARGE_BLOCK) header->distance_from_start = 0;
  else free((char *)block - header->distance_from_start);
}

static void *bionic_malloc(size_t size) { return bionic_memalign(HEADER, size); }

static int bionic_posix_memalign(void **block, size_t alignment, size_t size) {
  void *made = bionic_memalign(alignment, size);
  return made ? (*block = made, 0) : ENOMEM;
}

static void *bionic_calloc(size_t count, size_t size) {
  void *block = __builtin_mul_overflow(count, size, &size) ? NULL : bionic_malloc(size);
  return block ? memset(block, 0, size) : NULL;
}

static void *bionic_realloc(void *block, size_t size) {
  void *moved = bionic_malloc(size);
  if (moved && block) {
    memcpy(moved, block, header_of(block)->size < size ? header_of(block)->size : size);
    bionic_free(block);
  }
  return moved;
}

static size_t bionic_malloc_usable_size(void *block) { return block ? header_of(block)->size : 0; }

// These give the library blocks that it will free.
static char *bionic_strdup(const char *text) {
  char *copy = bionic_malloc(strlen(text) + 1);
  return copy ? strcpy(copy, text) : NULL;
}

static int bionic_vasprintf(char **text, const char *format, va_list arguments) {
  char *of_glibc;
  int length = vasprintf(&of_glibc, format, arguments);
  if (length < 0) return length;
  *text = bionic_strdup(of_glibc);
  free(of_glibc);
  return *text ? length : -1;
}

static int bionic_asprintf(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = bionic_vasprintf(text, format, arguments);
  va_end(arguments);
  return length;
}

const Symbol android_phone_symbols[] = {
    SYMBOL(bionic, open),
    {"open64", bionic_open},
    SYMBOL(bionic, __open_2),
    SYMBOL(bionic, syscall),
    SYMBOL(bionic, sysconf),
    SYMBOL(bionic, malloc),
    SYMBOL(bionic, memalign),
    {"aligned_alloc", bionic_memalign},
    SYMBOL(bionic, posix_memalign),
    SYMBOL(bionic, calloc),
    SYMBOL(bionic, realloc),
    SYMBOL(bionic, free),
    SYMBOL(bionic, malloc_usable_size),
    SYMBOL(bionic, strdup),
    SYMBOL(bionic, vasprintf),
    SYMBOL(bionic, asprintf),
    {},
};
