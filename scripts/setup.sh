#!/usr/bin/env bash
# Installs, fetches and builds what the named parts need, and nothing else. Safe to interrupt and to repeat.
set -euo pipefail
shopt -s inherit_errexit

usage() {
  cat >&2 <<'TEXT'
usage: scripts/setup.sh PART...
  host-asan, host-guard, arm64-asan, arm64-guard   a profile, and the tflite-repro command
  host-noarena, host-tsan, arm64-hwasan            the same for the other detectors
  arm64-tsan                                       the same for TSan on an arm64 machine or device
  java-asan, java-guard                            host-asan or host-guard, with the java binding
  python                                           the newest LiteRT, on which export tries a fault of the runtime
  command                                          the tflite-repro command alone
  fuzz                                             cargo fuzz run interp_copy
  fuzz-arm64                                       the same with --target aarch64-unknown-linux-gnu
  guest                                            the arm64 machine that scripts/guest.sh boots
  clusterfuzz                                      ClusterFuzz's engine, with which the tests prove .clusterfuzzlite
  all                                              every part above
  android                                          the agent for an app's own Android library; needs ANDROID_NDK_HOME
TEXT
  exit 2
}

parts=(fuzz fuzz-arm64 host-asan host-guard arm64-asan arm64-guard host-noarena host-tsan arm64-hwasan arm64-tsan
  java-asan java-guard python guest clusterfuzz)
[ "$*" != all ] || set -- "${parts[@]}"
[ $# -gt 0 ] || usage
for part; do
  [[ " command android ${parts[*]} " == *" $part "* ]] || usage
done

here=$(dirname "${BASH_SOURCE[0]}")
. "$here/setup/common.sh"
. "$here/setup/tflite.sh"
. "$here/setup/java.sh"
. "$here/setup/python.sh"
. "$here/setup/rust.sh"
. "$here/setup/guest.sh"

mkdir -p "$cache/downloads"
exec 9>"$cache/lock"
flock -n 9 || { say "waiting for another set-up that uses $cache" && flock 9; }

runtimes=()
java=()
for part; do
  case $part in
  fuzz | host-asan) runtimes+=("$host-asan") ;;
  fuzz-arm64 | arm64-asan) runtimes+=(aarch64-asan) ;;
  host-noarena | host-tsan) runtimes+=("$host-${part#*-}") ;;
  arm64-hwasan | arm64-tsan) runtimes+=("aarch64-${part#*-}") ;;
  host-guard) runtimes+=("$host-plain") ;;
  java-asan) runtimes+=("$host-asan") java+=(asan) ;;
  java-guard) runtimes+=("$host-plain") java+=(plain) ;;
  esac
done
for runtime in "${runtimes[@]}"; do prepare_runtime "${runtime%-*}"; done
[ ${#java[@]} = 0 ] || prepare_java

# TFLite compiles meanwhile, on the cores that cargo leaves idle. It gets a process group, so that it can be stopped.
set -m
(
  for runtime in "${runtimes[@]}"; do need_runtime "${runtime%-*}" "${runtime#*-}"; done
  for build in "${java[@]}"; do need_java "$build"; done
) </dev/null &
compiling=$!
set +m
trap 'kill -- "-$compiling" 2>/dev/null || true' EXIT

need_rust
# `tflite-repro setup` says so, which spares an installed copy from building itself again.
[ -n "${TFLITE_REPRO_HAS_COMMAND:-}" ] || need_cli
count=0
for part; do
  say "part $((++count)) of $#: $part"
  case $part in
  python | clusterfuzz) need_wheels "$part" ;;
  guest) need_guest ;;
  android) need_android_agent ;;
  fuzz) need_fuzzer "$host" ;;
  fuzz-arm64) need_qemu; need_fuzzer aarch64 ;;
  host-noarena) need_agent "$host" asan ;;
  host-* | java-*) need_agent "$host" "${part#*-}" ;;
  arm64-*san) need_qemu; need_agent aarch64 "${part#*-}" ;;
  arm64-guard) need_qemu; need_litert; need_agent aarch64 guard ;;
  esac
done
wait "$compiling"
say "ready: $*"
