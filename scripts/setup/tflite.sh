# shellcheck shell=bash disable=SC2154 # variables come from common.sh
# TFLite 2.14.1, built from source, and the headers of its C API.

# The name under which our programs load whichever runtime a profile chooses.
runtime_name=libtflite-runtime.so
source_parts=(LICENSE tensorflow/lite tensorflow/tsl tensorflow/core/public third_party/eigen3 third_party/fft2d)

unpack_source() {
  local from=${TFLITE_REPRO_SOURCE:-} hash path
  if [ -z "$from" ]; then
    read -r hash path < <(pins source)
    from=$(fetch "$hash" "$path")
  fi
  say "unpacking the TFLite source"
  if [ -d "$from" ]; then
    (cd "$from" && cp -R --parents "${source_parts[@]}" "$1")
  else
    tar -xf "$from" -C "$1" --strip-components=1 --wildcards --no-wildcards-match-slash "${source_parts[@]/#/*/}"
  fi
}

source_key() {
  local from=${TFLITE_REPRO_SOURCE:-}
  if [ -z "$from" ]; then
    pins source
  elif [ -d "$from" ]; then
    (cd "$from" && find "${source_parts[@]}" -type f -print0 | sort -z | xargs -0 sha256sum)
  else
    cat "$from"
  fi | digest
}

need_source() {
  packages xz-utils
  provide source "$(source_key)" unpack_source
}

# make_files: a folder with the makefiles and what they name of ours. The checkout's path may have a space, which make cannot name.
make_files() {
  local files=("$root"/scripts/setup/*.{mk,cc,lds})
  provide make-files "$(cat "${files[@]}" | digest)" cp "${files[@]}"
  readlink "$kit/make-files"
}

# tflite_make ARCH BUILD [make arguments]
tflite_make() {
  local files
  files=$(make_files)
  make -s -f "$files/tflite.mk" -C "$kit/source" LLVM="${llvm:-$(llvm_version)}" ARCH="$1" BUILD="$2" \
    DEPS="$(readlink "$kit/deps/$1")" SHIM="$files/shim.cc" "${@:3}"
}

compile_runtime() {
  say "compiling TFLite 2.14.1 for $1 ($2) on $(nproc) cores; an interrupted build resumes"
  alone "${3##*/}" tflite_make "$1" "$2" -j"$(nproc)" OBJ="$3" OUT="$4" | count_objects "TFLite 2.14.1" ||
    die "TFLite did not compile"
  ln -sf libtensorflowlite_c.so "$4/$runtime_name"
}

# prepare_tflite ARCH: what compiling needs.
prepare_tflite() {
  need_clang
  cross_tools "$1"
  need_source
  provide "deps/$1" "$(pins "deps-$1" | digest)" unpack_debs "deps-$1"
}

# objects_of ARCH BUILD: their folder. It has a key of its own, so that a change to the link step does not recompile.
objects_of() {
  echo "$cache/objects-$1-${2/noarena/asan}-$({ readlink "$kit/source"; "clang++-${llvm:-$(llvm_version)}" --version; tflite_make "$1" "$2" flags; } | digest)"
}

# link_key OBJECTS [FILE...]
link_key() { { basename "$1"; cat "$root"/scripts/setup/{tflite.mk,cpp.mk,preemptible.lds,shim.cc,uncounted.cc} "${@:2}"; } | digest; }

# need_tflite ARCH BUILD, after prepare_tflite
need_tflite() {
  local objects
  objects=$(objects_of "$1" "$2")
  provide "runtimes/2.14/$1-$2" "$(link_key "$objects")" compile_runtime "$1" "$2" "$objects"
}

# tflitec generates its bindings from the header names of TFLite 2.19. It gets 2.14.1's whole C API
# under the first name, with the one later constant that it mentions, and the other names empty.
write_headers() {
  local name
  for name in lite/{c/c_api,core/c/{c_api,c_api_types,operator},core/async/c/types,builtin_ops} compiler/mlir/lite/core/c/tflite_types; do
    mkdir -p "$(dirname "$1/tensorflow/$name")"
    : >"$1/tensorflow/$name.h"
  done
  # The result serves both architectures, so it takes nothing from this machine's C library.
  echo '#include <stddef.h>' >"$1/stdlib.h"
  "clang-$llvm" -E -P -x c -ffreestanding -nostdlibinc -I "$kit/source" -idirafter "$1" \
    "$kit/source/tensorflow/lite/core/c/c_api_experimental.h" |
    sed 's/kTfLiteInt4 = 18,/& kTfLiteBFloat16 = 19,/' >"$1/tensorflow/lite/c/c_api.h"
  rm "$1/stdlib.h"
}

need_headers() {
  need_llvm clang libclang1
  need_source
  provide headers "$({ readlink "$kit/source"; declare -f write_headers; } | digest)" write_headers
}

# tflitec links at build time. It links against the C API's names alone, so that one agent serves every
# runtime. This file is never loaded: the name that it asks the loader for is not its own.
write_import_library() {
  grep -oE '\bTfLite\w+\(' "$kit/headers/tensorflow/lite/c/c_api.h" | sort -u | sed 's/.*/void &void) {}/' |
    "$1-linux-gnu-gcc" -x c - -shared -nostdlib -Wl,-soname,"$runtime_name" -o "$2/libtensorflowlite_c.so"
}

need_import_library() {
  cross_tools "$1"
  provide "import/$1" "$({ readlink "$kit/headers"; declare -f write_import_library; } | digest)" write_import_library "$1"
}
