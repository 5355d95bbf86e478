// Maps an Android library as Android's linker would. glibc's loader refuses its packed relocations and its symbol versions.
#include "android.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DT_ANDROID_RELA 0x60000011
#define DT_ANDROID_RELR 0x6fffe000
#define DT_ANDROID_RELRSZ 0x6fffe001
#ifndef DT_RELR
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

static struct {
  const char *path;
  char *base;
  size_t size;
  const Elf64_Phdr *segments;
  size_t segment_count;
  const Elf64_Dyn *dynamic;
  void *unwind_table;
  const Elf64_Sym *symbols;
  size_t symbol_count;
  const char *names;
} library;

void android_fail(const char *format, ...) {
  char why[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(why, sizeof why, format, arguments);
  va_end(arguments);
  android_give_up(why);
}

// Android's code reads its stack protector from the sixth word at the thread pointer. glibc puts thread-local variables
// there, unless the program's own are aligned beyond it.
static __thread __attribute__((aligned(64))) volatile bool has_aligned_variable;
#define STACK_PROTECTOR 0x28

static int check_stack_protector(struct dl_phdr_info *module, size_t size, void *unused) {
  uintptr_t word = (uintptr_t)__builtin_thread_pointer() + STACK_PROTECTOR;
  for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
    if (segment->p_type == PT_TLS && word - (uintptr_t)module->dlpi_tls_data < segment->p_memsz)
      android_fail("%s keeps a thread's variable where Android has its stack protector", module->dlpi_name);
  }
  return 0;
}

static size_t page_start(size_t address) { return address / getpagesize() * getpagesize(); }
static size_t page_end(size_t address) { return page_start(address + getpagesize() - 1); }

static uint64_t dynamic_value(int64_t tag) {
  const Elf64_Dyn *entry = library.dynamic;
  while (entry->d_tag && entry->d_tag != tag) entry++;
  return entry->d_tag ? entry->d_un.d_val : 0;
}

static void *dynamic_address(int64_t tag) { return dynamic_value(tag) ? library.base + dynamic_value(tag) : NULL; }

// The segments are read and not mapped, so that a library which is aligned for 4 KiB loads on pages of 16 KiB too.
static void read_segments(int file) {
  static Elf64_Phdr segments[64];
  Elf64_Ehdr header;
  if (pread(file, &header, sizeof header, 0) != sizeof header || header.e_phnum > 64) android_fail("the library is damaged");
  ssize_t bytes = header.e_phnum * sizeof *segments;
  if (pread(file, segments, bytes, header.e_phoff) != bytes) android_fail("the library is cut short");
  library.segments = segments;
  library.segment_count = header.e_phnum;
  for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
    size_t end = page_end(segment->p_vaddr + segment->p_memsz);
    if (segment->p_type == PT_LOAD && end > library.size) library.size = end;
  }
  library.base = mmap(NULL, library.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (library.base == MAP_FAILED) android_fail("there is no room for the library");
  for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
    char *start = library.base + segment->p_vaddr;
    if (segment->p_type == PT_DYNAMIC) library.dynamic = (Elf64_Dyn *)start;
    if (segment->p_type == PT_GNU_EH_FRAME) library.unwind_table = start;
    if (segment->p_type == PT_LOAD && pread(file, start, segment->p_filesz, segment->p_offset) != (ssize_t)segment->p_filesz)
      android_fail("the library is cut short");
  }
  if (!library.dynamic) android_fail("the library is not a shared one");
}

// A page that two segments share gets the rights of both.
static int rights_of_page(size_t page) {
  int rights = PROT_NONE;
  for (const Elf64_Phdr *segment = library.segments; segment < library.segments + library.segment_count; segment++) {
    size_t start = page_start(segment->p_vaddr), end = segment->p_vaddr + segment->p_memsz;
    if (segment->p_type == PT_LOAD && start <= page && page < end)
      rights |= PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
  }
  return rights;
}

static void protect_segments(void) {
  for (size_t start = 0, end; start < library.size; start = end) {
    int rights = rights_of_page(start);
    for (end = start; end < library.size && rights_of_page(end) == rights;) end += getpagesize();
    if (rights & PROT_EXEC) __builtin___clear_cache(library.base + start, library.base + end);
    if (mprotect(library.base + start, end - start, rights)) android_fail("this machine refuses to run the library's code");
  }
}

// No header gives it. A hash table of GNU's kind ends with the chain that starts last.
static size_t count_symbols(void) {
  const uint32_t *hash = dynamic_address(DT_HASH), *gnu = dynamic_address(DT_GNU_HASH);
  if (hash) return hash[1];
  if (!gnu) android_fail("the library has no table of symbols");
  const uint32_t *buckets = gnu + 4 + 2 * gnu[2], *chains = buckets + gnu[0];
  uint32_t last = gnu[1];
  for (uint32_t bucket = 0; bucket < gnu[0]; bucket++) last = buckets[bucket] > last ? buckets[bucket] : last;
  while (!(chains[last - gnu[1]] & 1)) last++;
  return last + 1;
}

void *android_export(const char *name) {
  for (const Elf64_Sym *symbol = library.symbols; symbol < library.symbols + library.symbol_count; symbol++) {
    if (symbol->st_shndx != SHN_UNDEF && !strcmp(library.names + symbol->st_name, name)) return library.base + symbol->st_value;
  }
  return NULL;
}

// XNNPACK's options, with room for those of any release. Before 2.12 they were small enough to be returned in registers.
typedef struct {
  uint64_t words[32];
} XnnpackOptions;
#define XNNPACK_DEFAULTS "TfLiteXNNPackDelegateOptionsDefault"

static XnnpackOptions early_xnnpack_defaults(void) {
  unsigned __int128 (*defaults)(void) = android_export(XNNPACK_DEFAULTS);
  unsigned __int128 options = defaults();
  return (XnnpackOptions){{options, options >> 64}};
}

void *android_through_c_api(const char *name) {
  const char *(*version)(void) = android_export("TfLiteVersion");
  void *function = android_export(name);
  bool is_early = function && version && !strcmp(name, XNNPACK_DEFAULTS) && strverscmp(version(), "2.12") < 0;
  return is_early ? early_xnnpack_defaults : function;
}

static void report_missing(const char *name) {
  android_fail("the library calls %s, a function of Android's that this loader lacks", name);
}

// Most of what a library imports is never called, so a missing import only fails when it is.
static void *stub_for_missing(const char *name) {
  typedef struct {
    uint32_t code[4];
    const char *name;
    void *function;
  } Stub;
  static Stub *next, *end;
  if (next == end) {
    next = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (next == MAP_FAILED) android_fail("this machine refuses to run the library's code");
    end = next + (1 << 16) / sizeof *next;
  }
  // ldr x0, name; ldr x16, function; br x16
  *next = (Stub){{0x58000080, 0x580000b0, 0xd61f0200}, name, report_missing};
  __builtin___clear_cache((char *)next, (char *)(next + 1));
  return next++;
}

static char *address_of_symbol(size_t index) {
  const Elf64_Sym *symbol = library.symbols + index;
  const char *name = library.names + symbol->st_name;
  if (symbol->st_shndx != SHN_UNDEF) return library.base + symbol->st_value;
  void *found = android_import(name);
  // The library tests a weak import for null.
  if (found || ELF64_ST_BIND(symbol->st_info) == STB_WEAK) return found;
  // A stub is code, and the library would read it as data.
  if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT) android_fail("the library uses %s, a variable that this loader lacks", name);
  return stub_for_missing(name);
}

static void relocate(Elf64_Rela relocation) {
  char **place = (char **)(library.base + relocation.r_offset);
  switch (ELF64_R_TYPE(relocation.r_info)) {
    case R_AARCH64_NONE:
      break;
    case R_AARCH64_RELATIVE:
      *place = library.base + relocation.r_addend;
      break;
    case R_AARCH64_ABS64:
    case R_AARCH64_GLOB_DAT:
    case R_AARCH64_JUMP_SLOT:
      *place = address_of_symbol(ELF64_R_SYM(relocation.r_info)) + relocation.r_addend;
      break;
    default:
      android_fail("the library has a relocation of type %u, which this loader lacks", (unsigned)ELF64_R_TYPE(relocation.r_info));
  }
}

static void relocate_table(int64_t table, int64_t size) {
  const Elf64_Rela *relocations = dynamic_address(table);
  for (size_t index = 0; index < dynamic_value(size) / sizeof *relocations; index++) relocate(relocations[index]);
}

static int64_t read_sleb128(const uint8_t **next) {
  uint64_t value = 0;
  for (int shift = 7;; shift += 7) {
    uint8_t byte = *(*next)++;
    value |= (uint64_t)(byte & 0x7f) << (shift - 7);
    if (!(byte & 0x80)) return byte & 0x40 && shift < 64 ? value | -(1ul << shift) : value;
  }
}

// Android's format APS2: groups of relocations, each of which gives once what its members have in common.
static void relocate_packed(const uint8_t *next) {
  enum { SAME_INFO = 1, SAME_STEP = 2, SAME_ADDEND = 4, HAS_ADDEND = 8 };
  if (!next) return;
  next += strlen("APS2");
  int64_t left = read_sleb128(&next);
  Elf64_Rela relocation = {.r_offset = read_sleb128(&next)};
  while (left > 0) {
    int64_t count = read_sleb128(&next), flags = read_sleb128(&next), step = flags & SAME_STEP ? read_sleb128(&next) : 0;
    if (flags & SAME_INFO) relocation.r_info = read_sleb128(&next);
    if (!(flags & HAS_ADDEND)) relocation.r_addend = 0;
    else if (flags & SAME_ADDEND) relocation.r_addend += read_sleb128(&next);
    for (left -= count; count > 0; count--) {
      relocation.r_offset += flags & SAME_STEP ? step : read_sleb128(&next);
      if (!(flags & SAME_INFO)) relocation.r_info = read_sleb128(&next);
      if (flags & HAS_ADDEND && !(flags & SAME_ADDEND)) relocation.r_addend += read_sleb128(&next);
      relocate(relocation);
    }
  }
}

// RELR: an even entry is the place of a pointer, and an odd one is a bitmap of the 63 places that follow.
static void relocate_bitmaps(int64_t table, int64_t size) {
  const uint64_t *entries = dynamic_address(table);
  uintptr_t *place = NULL;
  for (size_t index = 0; index < dynamic_value(size) / sizeof *entries; index++) {
    if (entries[index] % 2 == 0) {
      place = (uintptr_t *)(library.base + entries[index]);
      *place++ += (uintptr_t)library.base;
      continue;
    }
    for (int bit = 1; bit < 64; bit++, place++) {
      if (entries[index] >> bit & 1) *place += (uintptr_t)library.base;
    }
  }
}

static void run_initialisers(void) {
  void (*first)(void) = dynamic_address(DT_INIT), (**others)(void) = dynamic_address(DT_INIT_ARRAY);
  if (first) first();
  for (size_t index = 0; index < dynamic_value(DT_INIT_ARRAYSZ) / sizeof *others; index++) {
    if (others[index] && (intptr_t)others[index] != -1) others[index]();
  }
}

void android_load(const char *path) {
  has_aligned_variable = true;
  dl_iterate_phdr(check_stack_protector, NULL);
  int file = open(library.path = strdup(path), O_RDONLY | O_CLOEXEC);
  if (file < 0) android_fail("cannot open the library: %m");
  read_segments(file);
  close(file);
  library.symbols = dynamic_address(DT_SYMTAB);
  library.names = dynamic_address(DT_STRTAB);
  library.symbol_count = count_symbols();
  relocate_packed(dynamic_address(DT_ANDROID_RELA));
  relocate_bitmaps(DT_RELR, DT_RELRSZ);
  relocate_bitmaps(DT_ANDROID_RELR, DT_ANDROID_RELRSZ);
  relocate_table(DT_RELA, DT_RELASZ);
  relocate_table(DT_JMPREL, DT_PLTRELSZ);
  protect_segments();
  run_initialisers();
}

uintptr_t android_base_of(uintptr_t address) {
  return address - (uintptr_t)library.base < library.size ? (uintptr_t)library.base : 0;
}

#if __GLIBC_PREREQ(2, 35)
// libgcc's unwinder asks this for a function's unwind table. `__register_frame` would not do: it needs an end mark that
// some libraries lack.
int _dl_find_object(void *address, struct dl_find_object *found) {
  static int (*of_glibc)(void *, struct dl_find_object *);
  if (android_base_of((uintptr_t)address)) {
    *found = (struct dl_find_object){
        .dlfo_map_start = library.base, .dlfo_map_end = library.base + library.size, .dlfo_eh_frame = library.unwind_table};
    return 0;
  }
  if (!of_glibc) of_glibc = dlsym(RTLD_NEXT, "_dl_find_object");
  return of_glibc(address, found);
}
#else
#error "Stacks in an Android library need glibc 2.35 or later."
#endif

// The library has an unwinder of its own, for exceptions.
static int own_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data) {
  struct dl_phdr_info own = {(Elf64_Addr)library.base, library.path, library.segments, library.segment_count};
  return visit(&own, offsetof(struct dl_phdr_info, dlpi_adds), data) ?: dl_iterate_phdr(visit, data);
}

// None of Android's other libraries is here, and one of glibc's must not be handed out in its place.
static void *own_dlopen(const char *name, int flags) { return NULL; }
static int own_dlclose(void *handle) { return 0; }
static const char *own_dlerror(void) { return "library not found"; }
static int own_dladdr(const void *address, Dl_info *found) { return 0; }
// The JNI code finds XNNPACK in its own library in this way, and silently does without if that fails.
static void *own_dlsym(void *handle, const char *name) { return android_export(name); }

const Symbol android_loader_symbols[] = {
    SYMBOL(own, dl_iterate_phdr), SYMBOL(own, dlopen), SYMBOL(own, dlclose), SYMBOL(own, dlerror),
    SYMBOL(own, dladdr),          SYMBOL(own, dlsym),  {},
};
