# shellcheck shell=bash disable=SC2154 # variables come from common.sh and tflite.sh
# The runtime named "current": today's TFLite with XNNPACK, built from source.

# Debian's source archive of Chromium carries TensorFlow and everything that it needs, under third_party.
current_projects=(tflite xnnpack ruy cpuinfo pthreadpool fxdiv fp16 abseil-cpp flatbuffers eigen3 gemmlowp farmhash
  fft2d neon_2_sse ml_dtypes)
# What the build reads of a TensorFlow tree.
current_tensorflow_parts=(LICENSE tensorflow/tf_version.bzl tensorflow/lite tensorflow/compiler/mlir/lite
  third_party/xla/xla/tsl third_party/xla/third_party/tsl third_party/fft2d)

unpack_chromium() {
  local hash path archive
  read -r hash path < <(pins source-current)
  archive=$(fetch "$hash" "$path")
  say "unpacking TensorFlow and its dependencies from ${path##*/}"
  tar -xf "$archive" -C "$1" --strip-components=2 --wildcards --no-wildcards-match-slash \
    "${current_projects[@]/#/*/third_party/}"
}

need_chromium() {
  packages xz-utils
  provide chromium "$({ pins source-current; echo "${current_projects[*]}"; } | digest)" unpack_chromium
}

compile_header_generator() {
  local flatbuffers=$kit/chromium/flatbuffers/src
  say "compiling flatbuffers' header generator"
  "clang++-$llvm" -std=c++17 -w -I"$flatbuffers/include" -I"$flatbuffers/src" -o "$1/flatbuffers_header" \
    "$root/scripts/setup/flatbuffers_header.cc" \
    "$flatbuffers"/src/{code_generators,file_manager,idl_gen_cpp,idl_parser,reflection,util}.cpp >&2 ||
    die "flatbuffers' header generator did not compile"
}

# current_tensorflow: the folder of the TensorFlow tree, which is the user's own if they name one.
current_tensorflow() {
  local tree=${TFLITE_REPRO_CURRENT_SOURCE:-$kit/chromium/tflite/src} part
  for part in "${current_tensorflow_parts[@]}"; do
    [ -e "$tree/$part" ] ||
      die "$tree has no $part. TFLITE_REPRO_CURRENT_SOURCE must name the folder of a TensorFlow tree, 2.22 or later"
  done
  realpath "$tree"
}

# current_source_key TENSORFLOW
current_source_key() {
  {
    echo "$1"
    readlink "$kit/chromium" "$kit/header-generator"
    declare -f link_current_source
    [ -z "${TFLITE_REPRO_CURRENT_SOURCE:-}" ] ||
      (cd "$1" && find "${current_tensorflow_parts[@]}" -type f -print0 | sort -z | xargs -0 sha256sum)
  } | digest
}

# link_current_source TENSORFLOW DIR: one folder that links to every project.
# The compiler runs in it, so these are the names that stack traces show, wherever the sources really are.
link_current_source() {
  local chromium name schemas=tensorflow/lite/delegates/xnnpack
  chromium=$(readlink "$kit/chromium")
  ln -sfn "$1"/{LICENSE,tensorflow,third_party} "$1"/third_party/xla/{xla,third_party/tsl/tsl} "$2"
  for name in xnnpack cpuinfo pthreadpool fxdiv fp16 flatbuffers eigen3 gemmlowp farmhash fft2d neon_2_sse ml_dtypes; do
    ln -sfn "$chromium/$name/src" "$2/$name"
  done
  ln -sfn "$chromium/ruy/src/ruy" "$chromium/abseil-cpp/absl" "$2"

  mkdir -p "$2/licenses" "$2/generated/$schemas" "$2/generated/absl/base"
  for name in "$chromium"/*; do
    cp "$(find "$name" -maxdepth 2 -name LICENSE | sort | tail -n 1)" "$2/licenses/${name##*/}"
  done
  cp "$1/LICENSE" "$2/licenses/tflite"
  cp "$chromium/xnnpack/build_identifier.c" "$2/generated"
  "$kit/header-generator/flatbuffers_header" "$1/$schemas/weight_cache_schema.fbs" "$2/generated/$schemas/" ||
    die "cannot generate the header of XNNPACK's weight cache"
  # Chromium turns on abseil's own bounds checks. TFLite's releases do not, and they would turn memory faults into aborts.
  sed 's/^#define ABSL_OPTION_HARDENED .*/#define ABSL_OPTION_HARDENED 0/' "$2/absl/base/options.h" \
    >"$2/generated/absl/base/options.h"
}

# prepare_current ARCH: what compiling needs.
prepare_current() {
  local tensorflow key
  need_clang
  cross_tools "$1"
  need_chromium
  tensorflow=$(current_tensorflow)
  key=$({ pins source-current; cat "$root/scripts/setup/flatbuffers_header.cc"; } | digest)
  provide header-generator "$key" compile_header_generator
  key=$(current_source_key "$tensorflow")
  provide source-current "$key" link_current_source "$tensorflow"
}

# current_make ARCH BUILD [make arguments]
current_make() {
  make -s -f "$(make_files)/current.mk" -C "$kit/source-current" LLVM="${llvm:-$(llvm_version)}" \
    ARCH="$1" BUILD="$2" "${@:3}"
}

# current_objects ARCH BUILD: their folder. It has a key of its own, so that a change to the link step does not recompile.
current_objects() {
  local key
  key=$({ readlink "$kit/source-current"; "clang++-${llvm:-$(llvm_version)}" --version; current_make "$1" "$2" flags; } | digest)
  echo "$cache/objects-current-$1-${2/noarena/asan}-$key"
}

# current_link_key OBJECTS [FILE...]
current_link_key() { { basename "$1"; cat "$root"/scripts/setup/{current.mk,cpp.mk,preemptible.lds,uncounted.cc} "${@:2}"; } | digest; }

compile_current() {
  say "compiling the current TFLite for $1 ($2) on $(nproc) cores; an interrupted build resumes"
  current_make "$1" "$2" -j"$(nproc)" OBJ="$3" OUT="$4" | count_objects "the current TFLite" ||
    die "the current TFLite did not compile"
  ln -sf libtensorflowlite_c.so "$4/$runtime_name"
}

# need_current ARCH asan|noarena|plain|tsan|hwasan, after prepare_current
need_current() {
  local objects
  objects=$(current_objects "$1" "$2")
  provide "runtimes/current/$1-$2" "$(current_link_key "$objects")" compile_current "$1" "$2" "$objects"
}
