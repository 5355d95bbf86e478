#!/usr/bin/env bash
# Fuzzes an app's models in any CI. Run it from the app's own repository; docs/ci.md has the rest.
#   scripts/ci.sh --models PATH [--baseline FILE] [--reach declared] [--time 600] [--out tflite-repro-results]
#   scripts/ci.sh key      print a key for the CI's cache of the builds
# PATH is a model, a folder, an APK or an AAR, or several with one on each line. Flags after -- go to `tflite-repro fuzz`.
# Exit status: 0 green, 1 a finding that is in no baseline, 2 bad usage or input, 3 something did not run.
set -euo pipefail
shopt -s inherit_errexit nullglob
here=$(dirname "${BASH_SOURCE[0]}")
. "$here/setup/common.sh"

usage() {
  sed -n '2,6s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
}

if [ "$*" = key ]; then
  echo "$host-$(cat /etc/os-release "$root"/{Cargo.lock,scripts/setup/*} | digest)"
  exit
fi

inputs=() reach=declared seconds=600 out=tflite-repro-results has_models=
while [[ $# -gt 0 && $1 != -- ]]; do
  [ $# -ge 2 ] || usage
  case $1 in
  --models)
    while IFS= read -r path; do
      [ -n "${path%$'\r'}" ] || continue
      inputs+=("--model=${path%$'\r'}") has_models=yes
    done <<<"$2"
    ;;
  --baseline) [ -z "$2" ] || inputs+=("--baseline=$2") ;;
  --reach) reach=$2 ;;
  --time) seconds=$2 ;;
  --out) out=$2 ;;
  *) usage ;;
  esac
  shift 2
done
[ -n "$has_models" ] || usage

corpus=$cache/corpus/$(pwd -P | digest)
repro=${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro
[ -n "${TFLITE_REPRO_IS_SET_UP:-}" ] || "$here/setup.sh" fuzz host-asan

kept=("$corpus"/*) status=0
answer=$("$repro" fuzz "${inputs[@]}" "--reach=$reach" "--time=$seconds" "--out=$out" ${kept[0]:+"--corpus=$corpus"} "${@:2}") ||
  status=$?

case $status in
0) heading="Green: no finding, or only those of the baseline" ;;
1) heading="Red: a new finding" ;;
*) heading="Red: some of the work did not run, for the reason below or in the log" ;;
esac
# In an indented block, Markdown does nothing with a model's name.
summary=$(printf '## tflite-repro. %s\n\n    %s\n' "$heading" "${answer//$'\n'/$'\n'    }")
echo "$summary"
[ -z "${GITHUB_STEP_SUMMARY:-}" ] || echo "$summary" >>"$GITHUB_STEP_SUMMARY"
[ ! -e "$out/campaign.json" ] || echo "$summary" >"$out/summary.md"

found=("$out"/corpus/*)
if [[ $status -le 1 && ${#found[@]} -gt 0 ]]; then
  rm -rf "$corpus.new"
  if "$repro" prune --out="$corpus.new" -- "$out/corpus" >&2; then
    rm -rf "$corpus" && mv "$corpus.new" "$corpus"
  else
    echo "The corpus could not be pruned, and stays as it was." >&2
  fi
fi
exit $status
