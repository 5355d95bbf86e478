#!/usr/bin/env bash
# Cargo's wrapper around rustc. It instruments only the Rust code that is under test.
#
# cargo-fuzz asks for coverage, ASan and debug assertions in every crate. Coverage of our own parser and mutator would
# reward inputs that do nothing new in TFLite, and all three slow the fuzzer and its build.
case ${CARGO_PKG_NAME:-}:${CARGO_CRATE_NAME:-} in
tflitec:* | tflite-repro-triage:* | *:report_parse | tflite-repro-trace:* | *:trace_read) exec "$@" ;;
tflite-repro-symbols:* | *:library_read) exec "$@" ;;
tflite-repro-exec:* | tflite-repro-fuzz:*) keep_asan=yes ;;
*) keep_asan= ;;
esac
kept=()
for flag; do
  case $flag in
  -Cpasses=sancov-module | -Cllvm-args=-sanitizer-coverage-* | -Ccodegen-units=1 | -Cdebug-assertions) ;;
  -Zsanitizer=address) [ -z "$keep_asan" ] || kept+=("$flag") ;;
  *) kept+=("$flag") ;;
  esac
done
exec "${kept[@]}"
