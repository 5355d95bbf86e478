#!/usr/bin/env bash
# A night of fuzzing, for any CI. docs/ci.md has the variables.
#   scripts/nightly.sh              every step below, one after another
#   scripts/nightly.sh key          print a key for the CI's cache of the library builds
#   scripts/nightly.sh check        prove the detector, and replay the regression cases
#   scripts/nightly.sh shard N      fuzz from the kept corpus, and bundle each new finding
#   scripts/nightly.sh report       merge and prune the corpus, write the summary, and give the verdict
# Exit status: 0 green, 1 a new finding or a known fault that changed, 2 bad usage, 3 something did not run.
set -euo pipefail
shopt -s inherit_errexit nullglob
here=$(dirname "${BASH_SOURCE[0]}")
. "$here/setup/common.sh"

profile=${NIGHTLY_PROFILE:-arm64-asan}
runtime=${NIGHTLY_RUNTIME:-current}
shards=${NIGHTLY_SHARDS:-2}
seconds=${NIGHTLY_SECONDS:-600}
cases=${NIGHTLY_CASES:-$root/corpora/regressions}
folder=$(realpath -m -- "${NIGHTLY_DIR:-out/nightly}")
corpus=$folder/corpus results=$folder/results
repro=${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro
common=(--profile "$profile" --runtime "$runtime")
read -ra flags <<<"${NIGHTLY_FLAGS:-}"
[ -z "${NIGHTLY_MODELS:-}" ] || flags+=(--model "$NIGHTLY_MODELS")

usage() {
  sed -n '2,8s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
}
[[ $shards =~ ^[1-9][0-9]*$ ]] || usage

# What the cache has is linked, and only the rest is built.
restore() {
  local fuzzer=fuzz built=$runtime
  # A library of the user's own stands in for the profile's.
  [[ ! -f $runtime && $runtime != own ]] || built=2.14
  [[ $profile != arm64-* ]] || fuzzer=fuzz-arm64
  [[ $profile != *-guard ]] || fuzzer+=-guard
  [ -n "${NIGHTLY_IS_SET_UP:-}" ] || "$here/setup.sh" "$fuzzer@$built" "$profile@$built"
  mkdir -p "$results"
}

# record FILE ARGUMENT...: a command's answer is kept whatever its status, and `report` alone judges it.
record() { "$repro" "${@:2}" --json >"$1" || true; }

check() {
  record "$results/doctor.json" doctor "${common[@]}"
  record "$results/regressions.json" run "$cases" "${common[@]}"
}

shard() {
  local out=$results/shard-$1 id
  rm -rf "$out"
  mkdir -p "$out/bundles"
  record "$out/fuzz.json" fuzz "${common[@]}" "${flags[@]}" --time "$seconds" --out "$out/campaign" \
    ${kept[0]:+--corpus "$corpus"}
  while read -r id; do
    if "$repro" export "$out/campaign/findings/$id.ron" "${common[@]}" --out "$out/bundle" >&2; then
      mv "$out/bundle/repro.zip" "$out/bundles/$id.zip"
      mv "$out/bundle/ISSUE.md" "$out/bundles/$id.md"
    fi
    rm -rf "$out/bundle"
  done < <("$repro" night new-findings "$results" --shard "$1")
}

report() {
  local number inputs=(${kept[0]:+"$corpus"}) found status=0
  for ((number = 1; number <= shards; number++)); do
    found=("$results/shard-$number"/campaign/corpus/*)
    inputs+=(${found[0]:+"$results/shard-$number/campaign/corpus"})
  done
  rm -rf "$corpus.new" "$results/prune.json"
  [ ${#inputs[@]} = 0 ] || record "$results/prune.json" prune "${inputs[@]}" "${common[@]}" --out "$corpus.new"
  [ ! -d "$corpus.new" ] || { rm -rf "$corpus" && mv "$corpus.new" "$corpus"; }

  rm -f "$results/summary.md"
  "$repro" night verdict "$results" --shards "$shards" || status=$?
  [ -z "${GITHUB_STEP_SUMMARY:-}" ] || cat "$results/summary.md" >>"$GITHUB_STEP_SUMMARY" || true
  exit $status
}

kept=("$corpus"/*)
case $#:${1:-} in
1:key) echo "$host-$profile-$({ echo "$runtime"; cat "$root"/{Cargo.lock,scripts/setup/*}; } | digest)" ;;
1:check | 1:report)
  restore
  "$1"
  ;;
2:shard)
  [[ $2 =~ ^[1-9][0-9]*$ ]] || usage
  restore
  shard "$2"
  ;;
0:)
  rm -rf "$results"
  restore
  check
  for ((count = 1; count <= shards; count++)); do shard "$count"; done
  report
  ;;
*) usage ;;
esac
