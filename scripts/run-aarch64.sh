#!/usr/bin/env bash
# Cargo's runner for aarch64 programs: native on an arm64 machine, QEMU elsewhere.
set -euo pipefail
[ "$(uname -m)" != aarch64 ] || exec "$@"
root=$(dirname "$0")/..
qemu=$root/.kit/qemu
# Under QEMU a fuzzer cannot start itself again on another library, so the choice is made here.
runtime=${TFLITE_REPRO_RUNTIME:-current}
folder=$(awk -v name="$runtime" '$1 == "runtime" && $2 "" == name && $5 ~ /asan/ { print $7 }' "$root/harness/runner/targets.txt")
if [ -n "$folder" ]; then
  folder=$root/.kit/${folder/\{arch\}-\{build\}/aarch64-asan}
  # start.sh leaves out the instrumented aarch64 library, which is slow to build.
  [[ -e $qemu && -e $folder ]] || env -u RUSTFLAGS "$root/scripts/setup.sh" "fuzz-arm64@$runtime"
  export TFLITE_REPRO_RUNTIME=$runtime LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
# LeakSanitizer needs ptrace, which QEMU does not emulate.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
exec "$qemu/qemu-aarch64" -cpu cortex-a76 -L "$qemu/sysroot" "$@"
