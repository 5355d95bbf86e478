#!/usr/bin/env bash
# Counts the edges that a corpus reaches in each part of `current`, XNNPACK among them, by running it once.
#   scripts/xnnpack-edges.sh CAMPAIGN_OR_CORPUS
set -euo pipefail
if [ $# != 1 ] || [ ! -d "$1" ]; then
  sed -n '2,3s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
fi
kit=$(dirname "${BASH_SOURCE[0]}")/../.kit
corpus=$1
[ ! -d "$1/corpus" ] || corpus=$1/corpus

TFLITE_REPRO_RUNTIME=current ASAN_SYMBOLIZER_PATH=$kit/llvm/bin/llvm-symbolizer ASAN_OPTIONS=detect_odr_violation=0 \
  "$kit/fuzzers/$(uname -m)-interp_operators" -runs=0 -print_coverage=1 -detect_leaks=0 "$corpus" 2>&1 |
  awk -f "$(dirname "${BASH_SOURCE[0]}")/bench/edges.awk" | sort
