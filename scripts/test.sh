#!/usr/bin/env bash
# Sets up what a tier of tests needs, and runs it with the tiers before it. Other arguments go to `cargo test`.
#   scripts/test.sh --tier quick   what needs no runtime and no set-up
#   scripts/test.sh                adds the main jobs: fuzzing, reproducing on aarch64, Java and the regression cases
#   scripts/test.sh --tier full    adds every other profile, the arm64 guest, packaging and ClusterFuzz
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tier=default
for_cargo=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  case $1 in
  --tier)
    tier=${2:-}
    [ $# = 1 ] || shift
    ;;
  --tier=*) tier=${1#--tier=} ;;
  *) for_cargo+=("$1") ;;
  esac
  shift
done
for_tests=("${@:2}")

# The name of a test that needs set-up starts with its tier, so every tier runs the same build.
case $tier in
quick) for_tests+=(--skip default:: --skip full::) ;;
default)
  scripts/setup.sh fuzz host-asan host-asan@2.14 java-asan host-guard arm64-guard python watch watch-arm64 models example-app
  for_tests+=(--skip full::)
  ;;
full) scripts/setup.sh all ;;
*)
  echo "scripts/test.sh: --tier takes quick, default or full, and not '$tier'" >&2
  exit 2
  ;;
esac

. scripts/setup/env.sh
# The fuzz targets have no tests of their own, and link against the kit.
cargo test --release --locked --no-fail-fast --workspace --exclude tflite-repro-fuzz "${for_cargo[@]}" -- "${for_tests[@]}"
