#!/usr/bin/env bash
# Counts the edges that a campaign on `current` has reached inside XNNPACK, by running its corpus once.
#   scripts/xnnpack-edges.sh CAMPAIGN
set -euo pipefail
if [ $# != 1 ] || [ ! -f "$1/learnt.ron" ]; then
  sed -n '2,3s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
fi
kit=$(dirname "${BASH_SOURCE[0]}")/../.kit
fuzzer=$kit/fuzzers/$(uname -m)-interp_copy

# libFuzzer prints a line for each function: [UN]COVERED_FUNC: hits: 3 edges: 5/9 NAME FILE:LINE
TFLITE_REPRO_RUNTIME=current TFLITE_REPRO_KNOWN_FAULTS=$1/learnt.ron ASAN_SYMBOLIZER_PATH=$kit/llvm/bin/llvm-symbolizer \
  ASAN_OPTIONS=detect_odr_violation=0 "$fuzzer" -runs=0 -print_coverage=1 -detect_leaks=0 "$1/corpus" 2>&1 |
  awk '
    /^(UN)?COVERED_FUNC/ {
      split($5, edges, "/")
      if ($NF ~ /(^|\/)xnnpack\/src\//) part = "XNNPACK"
      else if ($NF ~ /delegates\/xnnpack\//) part = "its delegate"
      else part = "all else"
      reached[part] += edges[1]
      all[part] += edges[2]
    }
    END {
      if (!all["XNNPACK"]) { print "the fuzzer printed no coverage of XNNPACK" > "/dev/stderr"; exit 3 }
      for (part in all) printf "%-13s %6d of %6d edges\n", part, reached[part], all[part]
    }' | sort
