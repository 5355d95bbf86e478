// What an Android library gets for each of its imports: a stand-in, or glibc's own function where the two agree.
#include "android.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// These have the same arguments, constants and layouts in both C libraries on arm64, as has all of libm. Any other
// function of glibc's might crash on Android's structures, and that would look like a fault of the library.
static const char SAME_IN_GLIBC[] =
    " __ctype_get_mb_cur_max __cxa_atexit __cxa_finalize __cxa_thread_atexit_impl __memcpy_chk __memmove_chk"
    " __memset_chk __pread_chk __read_chk __snprintf_chk __stack_chk_fail __strcat_chk __strcpy_chk __strncat_chk"
    " __strncpy_chk __vsnprintf_chk __vsprintf_chk _exit abort access atof atoi atol bsearch btowc clock clock_gettime"
    " clock_nanosleep close closedir closelog dup environ exit fclose fcntl fdopen feof ferror fgetc fgets fopen fread"
    " freelocale frexp frexpf frexpl fseek fseeko fstat fsync ftell ftello ftruncate getauxval getenv geteuid"
    " getpagesize getpid getrandom getrusage gettid gettimeofday getuid gmtime_r isalnum isalpha isatty isdigit"
    " islower isprint isspace isupper iswalpha iswblank iswcntrl iswctype iswdigit iswlower iswprint iswpunct iswspace"
    " iswupper iswxdigit isxdigit ldexp ldexpf localeconv localtime localtime_r lseek lseek64 madvise mbrlen mbrtowc"
    " mbsnrtowcs mbsrtowcs mbtowc memchr memcmp memcpy memmem memmove memrchr memset mktime mlock mmap modf modff"
    " mprotect mremap munlock munmap nanosleep newlocale opendir openlog perror posix_madvise prctl pread pread64"
    " printf pthread_detach pthread_equal pthread_getschedparam pthread_getspecific pthread_join pthread_key_create"
    " pthread_key_delete pthread_once pthread_rwlock_rdlock pthread_rwlock_unlock pthread_rwlock_wrlock pthread_self"
    " pthread_setname_np pthread_setspecific putchar puts qsort raise rand random read readdir readlink realpath"
    " sched_getaffinity sched_yield setlocale snprintf sprintf srand sscanf stat strcasecmp strcat strchr strcmp"
    " strcoll strcpy strerror strftime strlen strncasecmp strncat strncmp strncpy strnlen strrchr strstr strtod"
    " strtod_l strtof strtol strtold strtold_l strtoll strtoll_l strtoul strtoull strtoull_l strxfrm swprintf sysinfo"
    " time timezone tolower toupper towlower towupper tzname tzset uname uselocale usleep vsnprintf vsprintf vsscanf"
    " wcrtomb wcscoll wcslen wcsnrtombs wcsrtombs wcstod wcstof wcstol wcstold wcstoll wcstoul wcstoull wcsxfrm wctob"
    " wctype wmemchr wmemcmp wmemcpy wmemmove wmemset write ";

static int *bionic___errno(void) { return &errno; }
static uintptr_t bionic___stack_chk_guard[1] = {0x5ca1ab1e0ddba100};
// The agent's copies of itself never return into the library.
static int bionic___register_atfork(void) { return 0; }

// The standard streams are the elements of an array.
static char bionic___sF[3][152];
static void *bionic_stdin[] = {bionic___sF[0]}, *bionic_stdout[] = {bionic___sF[1]}, *bionic_stderr[] = {bionic___sF[2]};

static FILE *stream(void *file) {
  return file == bionic___sF[0] ? stdin : file == bionic___sF[1] ? stdout : file == bionic___sF[2] ? stderr : file;
}

static int bionic_fflush(void *file) { return fflush(stream(file)); }
static int bionic_fileno(void *file) { return fileno(stream(file)); }
static int bionic_fputc(int letter, void *file) { return fputc(letter, stream(file)); }
static int bionic_fputs(const char *text, void *file) { return fputs(text, stream(file)); }
static size_t bionic_fwrite(const void *data, size_t size, size_t count, void *file) { return fwrite(data, size, count, stream(file)); }
static int bionic_vfprintf(void *file, const char *format, va_list arguments) { return vfprintf(stream(file), format, arguments); }

static int bionic_fprintf(void *file, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int count = bionic_vfprintf(file, format, arguments);
  va_end(arguments);
  return count;
}

// TFLite writes its own lines to standard error too.
static int bionic___android_log_vprint(int priority, const char *tag, const char *format, va_list arguments) {
  if (!strcmp(tag, "tflite")) return 1;
  fprintf(stderr, "%s: ", tag);
  vfprintf(stderr, format, arguments);
  return fputc('\n', stderr);
}

static int bionic___android_log_print(int priority, const char *tag, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int result = bionic___android_log_vprint(priority, tag, format, arguments);
  va_end(arguments);
  return result;
}

static int bionic___android_log_write(int priority, const char *tag, const char *text) {
  return bionic___android_log_print(priority, tag, "%s", text);
}

static void bionic_android_set_abort_message(const char *text) { fprintf(stderr, "Abort message: '%s'\n", text); }
// It only repeats that message, and must not reach this machine's log.
static void bionic_syslog(void) {}

// Android 13, and no other property.
static int bionic___system_property_get(const char *name, char *value) {
  return strlen(strcpy(value, strcmp(name, "ro.build.version.sdk") ? "" : "33"));
}
static void *bionic___system_property_find(const char *name) { return NULL; }

static int bionic_strerror_r(int number, char *text, size_t size) { return snprintf(text, size, "%s", strerror(number)), 0; }
static char *bionic___gnu_strerror_r(int number, char *text, size_t size) { return strerror_r(number, text, size); }

static size_t bionic___strlen_chk(const char *text, size_t room) {
  if (strlen(text) >= room) abort();
  return strlen(text);
}
static char *bionic___strchr_chk(const char *text, int letter) { return strchr(text, letter); }
static char *bionic___strrchr_chk(const char *text, int letter) { return strrchr(text, letter); }
static char *bionic___strncpy_chk2(char *to, const char *from, size_t count, size_t room) {
  if (count > room) abort();
  return strncpy(to, from, count);
}
static ssize_t bionic___write_chk(int file, const void *data, size_t count, size_t room) {
  if (count > room) abort();
  return write(file, data, count);
}

// The classes of each character, after one entry for EOF.
static char classes[257];
static const char *bionic__ctype_[] = {classes};

__attribute__((constructor)) static void classify_characters(void) {
  for (int letter = 0; letter < 128; letter++) {
    bool bits[] = {isupper(letter), islower(letter), isdigit(letter), isspace(letter),
                   ispunct(letter), iscntrl(letter), isxdigit(letter) && !isdigit(letter), letter == ' '};
    for (int bit = 0; bit < 8; bit++) classes[letter + 1] |= bits[bit] << bit;
  }
}

static const Symbol symbols[] = {
    SYMBOL(bionic, __errno),
    SYMBOL(bionic, __stack_chk_guard),
    SYMBOL(bionic, __register_atfork),
    SYMBOL(bionic, __sF),
    {"stdin", bionic_stdin},
    {"stdout", bionic_stdout},
    {"stderr", bionic_stderr},
    SYMBOL(bionic, fflush),
    SYMBOL(bionic, fileno),
    SYMBOL(bionic, fputc),
    {"putc", bionic_fputc},
    SYMBOL(bionic, fputs),
    SYMBOL(bionic, fwrite),
    SYMBOL(bionic, vfprintf),
    SYMBOL(bionic, fprintf),
    SYMBOL(bionic, __android_log_vprint),
    SYMBOL(bionic, __android_log_print),
    SYMBOL(bionic, __android_log_write),
    SYMBOL(bionic, android_set_abort_message),
    SYMBOL(bionic, syslog),
    SYMBOL(bionic, __system_property_get),
    SYMBOL(bionic, __system_property_find),
    SYMBOL(bionic, strerror_r),
    SYMBOL(bionic, __gnu_strerror_r),
    SYMBOL(bionic, __strlen_chk),
    SYMBOL(bionic, __strchr_chk),
    SYMBOL(bionic, __strrchr_chk),
    SYMBOL(bionic, __strncpy_chk2),
    SYMBOL(bionic, __write_chk),
    SYMBOL(bionic, _ctype_),
    {},
};

void *android_find(const Symbol *table, const char *name) {
  while (table->name && strcmp(table->name, name)) table++;
  return table->address;
}

// A search of libm goes on into libc.
static void *find_in_libm(const char *name) {
  static void *libm;
  void *found = dlsym(libm = libm ?: dlopen(LIBM_SO, RTLD_NOW), name);
  Dl_info place;
  return found && dladdr(found, &place) && strstr(place.dli_fname, LIBM_SO) ? found : NULL;
}

void *android_import(const char *name) {
  const Symbol *tables[] = {symbols, android_loader_symbols, android_thread_symbols, android_phone_symbols};
  for (size_t index = 0; index < sizeof tables / sizeof *tables; index++) {
    void *found = android_find(tables[index], name);
    if (found) return found;
  }
  char word[64];
  bool is_listed = snprintf(word, sizeof word, " %s ", name) < (int)sizeof word && strstr(SAME_IN_GLIBC, word);
  return (is_listed ? dlsym(RTLD_DEFAULT, name) : NULL) ?: find_in_libm(name);
}
