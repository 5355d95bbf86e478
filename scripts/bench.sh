#!/usr/bin/env bash
# Measures the rows of docs/figures.md. Each runs on its own.
#   scripts/bench.sh criterion [NAME]             reading, mutating, running and minimising cases, and triage
#   scripts/bench.sh speed [INPUTS]               interp_copy against plain C that makes the same calls
#   scripts/bench.sh edges [SECONDS]              edges against a fixed-order harness
#   scripts/bench.sh campaign [SECONDS [PROFILE]] inputs a second and known faults, against an earlier release
#   scripts/bench.sh founding                     the time of reproduce on the founding report, against the same
#   scripts/bench.sh green [RUNS [SECONDS [FLAG...]]]      how often interp_copy stays green; the flags are cargo-fuzz's
#   scripts/bench.sh planted [NAME...]            the time to find each planted fault
#   scripts/bench.sh memory [SECONDS [FOLDER [FLAG...]]]   the workers' memory over a campaign, which stays in FOLDER
#   scripts/bench.sh watch [LANGUAGE...]          what watch costs a program in c, cpp, arm64, python and java
#   scripts/bench.sh verdicts [--help]            reproduce on real failures of known cause
#   scripts/bench.sh names [LIBRARY...]           how often triage names the operator of a stripped stack
#   scripts/bench.sh own-models [--help]          fuzz, compare and minimize on real models
# BENCH_SEEDS has the seeds: "1 2 3". `edges` and `campaign` take the first.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."

case ${1:-} in
criterion) scripts/setup.sh host-guard{,@2.14} host-asan arm64-asan arm64-guard ;;
speed | edges | green | memory) scripts/setup.sh fuzz host-asan ;;
planted) scripts/setup.sh fuzz host-asan host-asan@2.14 host-noarena@2.14 ;;
campaign | founding | watch) ;;
verdicts)
  # Whoever names another command to judge has set up the runtimes already.
  [ -n "${VERDICTS_COMMAND:-}" ] || scripts/setup.sh arm64-guard python example-app
  # Only the table linux needs a compile of TFLite.
  [[ -n ${VERDICTS_COMMAND:-} || ($* == *android* && $* != *linux*) ]] || scripts/setup.sh java-guard host-guard{,@2.14} host-asan{,@2.14}
  . scripts/setup/common.sh
  . scripts/setup/tflite.sh
  . scripts/setup/rust.sh
  packages gdb libc6-dbg zlib1g-dev libpng-dev
  need_source
  need_conda flatc
  provide scudo "$(pins scudo | digest)" unpack_debs scudo
  exec python3 -B scripts/bench/verdicts "${@:2}"
  ;;
names)
  . scripts/setup/env.sh
  scripts/setup.sh arm64-guard example-app
  exec python3 -B scripts/bench/names/measure.py "${@:2}"
  ;;
own-models)
  . scripts/setup/env.sh
  scripts/setup.sh host-guard python models
  exec python3 -B scripts/bench/own_models.py "${@:2}"
  ;;
*) sed -n '3,/^set /s/^# *//p' scripts/bench.sh >&2 && exit 2 ;;
esac
. scripts/setup/env.sh
. scripts/setup/common.sh
. scripts/setup/targets.sh
. scripts/setup/tflite.sh
. scripts/setup/current.sh
. scripts/bench/rows.sh
. scripts/bench/planted.sh
. scripts/bench/watch.sh

if [ "$1" = criterion ]; then
  LD_LIBRARY_PATH=$kit/runtimes/2.14/$host-plain \
    exec cargo bench --locked -p tflite-repro-exec -p tflite-repro --bench cases --bench minimize --bench triage -- "${@:2}"
fi
[ "$1" = watch ] || cargo build -q --release --locked --example bench
mkdir -p out
work=$(mktemp -d "$root/out/$1-XXXX")
"row_$1" "${@:2}"
echo "The logs are in $work" >&2
