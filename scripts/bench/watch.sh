# shellcheck shell=bash disable=SC2154 # variables come from bench.sh and the set-up scripts
# The row of scripts/bench.sh that measures what `watch` costs a program in each language. The programs lie beside this file.

. "$root/scripts/setup/targets.sh"

# watched NAME COMMAND...: prints what the program prints. A breach or an unchecked call ends the row.
watched() {
  printf '%s: ' "$1"
  "${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro" watch --no-case --out "$(mktemp -d "$work/watched-XXXX")" -- "${@:2}" \
    2>>"$work/watch.log" || die "the run of $1 did not pass; see $work/watch.log"
}

# measure NAME COMMAND...: on MediaPipe's fastest model and on a slower one, and on one of two additions, whose frame is nearly all calls.
measure() {
  local tiny=$kit/source/tensorflow/lite/testdata/add.bin
  watched "$1, a face detector" "${@:2}" time "$kit/models/face_detection_short_range.tflite" 10
  watched "$1, a hand model" "${@:2}" time "$kit/models/hand_landmark_lite.tflite" 10
  watched "$1, a tiny model" "${@:2}" time "$tiny" 1
  watched "$1, memory" "${@:2}" memory "$tiny" 1000000
}

# measure_c NAME COMPILER LIBRARY_FOLDER
measure_c() {
  "$2" -O1 -I "$kit/source" "$root/scripts/bench/watch.c" -o "$work/$2-app" "$3/$runtime_name" -Wl,-rpath,"$3"
  measure "$1" "$work/$2-app"
}

watch_c() { measure_c "C on 2.14" gcc "$kit/runtimes/2.14/$host-plain"; }

watch_arm64() { measure_c "C on Google's aarch64 build" aarch64-linux-gnu-gcc "$kit/runtimes/litert-2.0.3/aarch64"; }

watch_python() {
  local home=$kit/cpython/$host wheel
  wheel=$(arch=$host detector=guard default_runtime python)
  measure "Python on $wheel" env PYTHONHOME="$home/usr" PYTHONPATH="$home/site:$kit/wheels/$wheel-$host" \
    LD_LIBRARY_PATH="$home/usr/lib/$host-linux-gnu" OPENBLAS_NUM_THREADS=1 "$home/usr/bin/python3.11" -s "$root/scripts/bench/watch.py"
}

watch_java() {
  local binding=$kit/runtimes/2.14/$host-asan-java
  "$binding/jdk/bin/javac" -nowarn -cp "$binding/tensorflow-lite.jar" -d "$work" "$root/scripts/bench/Watch.java"
  measure "Java on 2.14 with ASan" env LD_PRELOAD="$(gcc -print-file-name=libasan.so)" ASAN_OPTIONS=detect_leaks=0:handle_segv=0 \
    "$binding/jdk/bin/java" -Djava.library.path="$binding" -cp "$work:$binding/tensorflow-lite.jar" Watch
}

# row_watch [c|arm64|python|java]...
row_watch() {
  local language
  local -A parts=([c]="watch host-guard" [arm64]="watch-arm64 arm64-guard" [python]="watch python" [java]="watch java-asan")
  [ $# -gt 0 ] || set -- c arm64 python java
  for language; do
    [ -n "${parts[$language]:-}" ] || die "the row watch takes c, arm64, python or java, and not $language"
    # shellcheck disable=SC2086 # each part is a word
    "$root/scripts/setup.sh" models ${parts[$language]}
    "watch_$language"
  done
}
