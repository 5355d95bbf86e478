#!/usr/bin/env bash
# A night of fuzzing, for any CI. docs/reference/ci.md has the variables.
#   scripts/nightly.sh              every step below, one after another
#   scripts/nightly.sh key          print a key for the CI's cache of the library builds
#   scripts/nightly.sh check        prove the detector, and replay the regression cases
#   scripts/nightly.sh shard N      fuzz the boundary and then the kernels, and bundle each fault at the boundary
#   scripts/nightly.sh report       merge and prune the corpus, write the summary, and give the verdict
# Exit status: 0 green, 1 a new fault at the boundary or a regression that changed, 2 bad usage, 3 something did not run.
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
# Only `results` and `corpus` may be uploaded. The campaigns in `private` hold every finding.
corpus=$folder/corpus results=$folder/results private=$folder/private
repro=${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro
common=(--profile "$profile" --runtime "$runtime")
read -ra flags <<<"${NIGHTLY_FLAGS:-}"

# The campaigns of a shard. Only the kernels may have new faults on a green night.
if [ -n "${NIGHTLY_MODELS:-}" ]; then
  campaigns=(models) flags+=(--model "$NIGHTLY_MODELS")
else
  campaigns=(boundary kernels) flags+=(--baseline "$root/fuzz/known-faults.ron")
  [[ " ${flags[*]} " != *" --no-operators "* ]] || campaigns=(boundary)
fi

usage() {
  sed -n '2,8s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
}
[[ $shards =~ ^[1-9][0-9]*$ && $seconds =~ ^[1-9][0-9]*$ ]] || usage

# What the cache has is linked, and only the rest is built.
restore() {
  local fuzzer=fuzz built=$runtime
  # A library of the user's own stands in for the profile's.
  [ ! -f "$runtime" ] || built=current
  [[ $profile != arm64-* ]] || fuzzer=fuzz-arm64
  [[ $profile != *-guard ]] || fuzzer+=-guard
  [ -n "${NIGHTLY_IS_SET_UP:-}" ] || "$here/setup.sh" "$fuzzer@$built" "$profile@$built"
  mkdir -p "$results"
}

# step NAME ARGUMENT...: keeps a command's answer and its status, which `report` alone judges.
step() {
  local status=0
  "$repro" "${@:2}" >"$results/$1.txt" || status=$?
  echo $status >"$results/$1.status"
}

check() {
  step doctor doctor "${common[@]}"
  step regressions run "$cases" "${common[@]}"
}

# bundle_each PUBLIC_RESULTS CAMPAIGN FOLDER: of the findings that are public. Only the campaign's own case leads to its model.
bundle_each() {
  local case id
  for case in "$1"/findings/*.ron; do
    id=$(basename "$case" .ron)
    if "$repro" export "$2/findings/$id.ron" "${common[@]}" --out "$private/bundle" >&2; then
      mkdir -p "$3"
      mv "$private/bundle/repro.zip" "$3/$id.zip"
      mv "$private/bundle/ISSUE.md" "$3/$id.md"
    fi
    rm -rf "$private/bundle"
  done
}

shard() {
  local name work own kept
  rm -rf "$results/shard-$1" "$private/shard-$1"
  mkdir -p "$results/shard-$1" "$private/shard-$1"
  for name in "${campaigns[@]}"; do
    work=$private/shard-$1/$name own=() kept=("$corpus"/*)
    [[ $name != boundary || ${#campaigns[@]} = 1 ]] || own=(--no-operators)
    [ ${#kept[@]} = 0 ] || own+=(--corpus "$corpus")
    step "shard-$1/$name" fuzz "${common[@]}" "${flags[@]}" "${own[@]}" --out "$work" --public "$results/shard-$1/$name" \
      --time $(((seconds + ${#campaigns[@]} - 1) / ${#campaigns[@]}))
    # The status of a finding hides that of an input which could not be examined.
    kept=("$work"/set-aside/*)
    [[ $name != kernels || ${#kept[@]} = 0 ]] || echo 3 >"$results/shard-$1/$name.status"
    [ ! -d "$work/corpus" ] || cp -R "$work/corpus" "$results/shard-$1/$name-corpus"
    [ "$name" = kernels ] || bundle_each "$results/shard-$1/$name" "$work" "$results/shard-$1/bundles"
  done
}

prune() {
  local inputs=() from found
  for from in "$corpus" "$results"/shard-*/*-corpus; do
    found=("$from"/*)
    inputs+=(${found[0]:+"$from"})
  done
  rm -rf "$corpus.new" "$results"/prune.*
  [ ${#inputs[@]} = 0 ] || step prune prune "${inputs[@]}" "${common[@]}" --out "$corpus.new"
  [ ! -d "$corpus.new" ] || { rm -rf "$corpus" && mv "$corpus.new" "$corpus"; }
}

# judge STEP: prints "passed", "FAILED" or "NOT RUN".
judge() {
  case $1:$(cat "$results/$1.status" 2>/dev/null) in
  *:0 | */kernels:1) echo passed ;;
  regressions:1 | shard-*:1) echo FAILED ;;
  *) echo "NOT RUN" ;;
  esac
}

report() {
  local steps=(doctor regressions) name number verdict status=0 heading=Green sections='' tests=''
  prune
  for ((number = 1; number <= shards; number++)); do steps+=("${campaigns[@]/#/shard-$number/}"); done
  steps+=(prune)
  for name in "${steps[@]}"; do
    verdict=$(judge "$name")
    # In an indented block, Markdown does nothing with a model's name.
    sections+=$'\n\n'"### $verdict: $name"$'\n\n'$(sed 's/^/    /' "$results/$name.txt" 2>/dev/null || echo "It left no result.")
    case $verdict in
    passed) tests+="<testcase name=\"$name\"/>" ;;
    FAILED) tests+="<testcase name=\"$name\"><failure/></testcase>" status=1 heading="Red: a new fault, or a regression that changed" ;;
    *) tests+="<testcase name=\"$name\"><error/></testcase>" && [ $status = 1 ] || status=3 heading="Red: something did not run" ;;
    esac
  done
  echo "<testsuites><testsuite name=\"nightly\" tests=\"${#steps[@]}\">$tests</testsuite></testsuites>" >"$results/junit.xml"
  echo "## $heading$sections" | tee "$results/summary.md"
  [ -z "${GITHUB_STEP_SUMMARY:-}" ] || cat "$results/summary.md" >>"$GITHUB_STEP_SUMMARY" || true
  exit $status
}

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
  rm -rf "$results" "$private"
  restore
  check
  for ((count = 1; count <= shards; count++)); do shard "$count"; done
  report
  ;;
*) usage ;;
esac
