# shellcheck shell=bash disable=SC2154 # variables come from bench.sh and the set-up scripts
# The rows of scripts/bench.sh that measure the fuzzer. Each builds and starts its programs,
# and leaves their logs in $work. harness/campaign/examples/bench then counts the figures.

repro=${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro
count=${CARGO_TARGET_DIR:-$root/target}/release/examples/bench
fuzzer=$kit/fuzzers/$host-interp_copy
library=$kit/runtimes/current/$host-asan
clang=$kit/llvm/bin/clang
symbolizer=$kit/llvm/bin/llvm-symbolizer
# The --time of a campaign that a limit on its processor time ends.
unlimited=1000000
read -ra seeds <<<"${BENCH_SEEDS:-1 2 3}"
# The release that `campaign` and `founding` compare with, and its checkout.
release=6c06b69
earlier=$root/out/$release

# Both sides of a comparison run on one core, with the flags and options that fuzz/src/shortcuts.rs gives interp_copy.
one_core=(taskset --cpu-list "$(python3 -c 'import os; print(max(os.sched_getaffinity(0)))')")
flags=(-entropic=0 -use_counters=0 -detect_leaks=0 -print_funcs=0 -print_final_stats=1)
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1:detect_leaks=0
ASAN_OPTIONS+=:max_uar_stack_size_log=16

# harness NAME [FLAG...]: builds a C libFuzzer harness on the same library as interp_copy.
harness() {
  "$clang" -O1 -fsanitize=address,fuzzer -I "$kit/source-current" "$root/scripts/bench/$1.c" -o "$work/$1" "${@:2}" \
    -Wl,--no-as-needed "$library/libtensorflowlite_c.so" -Wl,-rpath,"$library"
}

# metered NAME SECONDS COMMAND...: runs it for at most that much processor time, or to its end if SECONDS is "all".
# Its output goes to NAME.log, and the processor time to NAME.seconds.
metered() {
  local limit=(--limit "$2")
  [ "$2" != all ] || limit=()
  python3 "$root/scripts/bench/metered.py" "${limit[@]}" "$1.seconds" "${@:3}" >"$1.log" 2>&1
}

# timed NAME COMMAND...: runs it, whatever its status, with its output in NAME.log and its time in NAME.seconds.
timed() {
  local TIMEFORMAT=%R LC_NUMERIC=C
  { time "${@:2}" >"$1.log" 2>&1 || true; } 2>"$1.seconds"
}

# answer FILE ARGUMENT...: keeps the command's JSON. Status 1 is a finding or a fault, which is what a row is after.
answer() { "$repro" "${@:2}" --json >"$1" 2>>"$work/repro.log" || [ $? = 1 ] || die "$2 failed; see $1"; }

median() { printf '%s\n' "$@" | sort -g | sed -n "$(($# / 2 + 1))p"; }

# set_up_earlier PART...: the earlier release builds its own programs. The libraries that have not changed are shared.
set_up_earlier() {
  if [ ! -d "$earlier" ]; then
    mkdir -p "$earlier.new"
    git archive $release | tar -x -C "$earlier.new"
    mv "$earlier.new" "$earlier"
  fi
  env -u CARGO_TARGET_DIR "$earlier/scripts/setup.sh" "$@"
}

row_speed() {
  local inputs=${1:-20000} trace ignored=() seed
  # As fuzz/build.rs does for interp_copy.
  for trace in cov_trace_{{,const_}cmp{1,2,4,8},switch,pc_indir} weak_hook_{mem,str,strn}cmp; do
    ignored+=("-Wl,--defsym=__sanitizer_$trace=ignore_trace")
  done
  harness trace "${ignored[@]}"
  mkdir "$work/recorder"
  "$clang" -O1 -DRECORD -shared -fPIC "$root/scripts/bench/trace.c" -o "$work/recorder/$runtime_name" \
    -Wl,--no-as-needed "$library/libtensorflowlite_c.so" -Wl,-rpath,"$library"
  export TRACE=$work/calls
  mkfifo "$TRACE"
  for seed in "${seeds[@]}"; do
    mkdir "$work/$seed"
    metered "$work/$seed/theirs" all "${one_core[@]}" "$work/trace" "${flags[@]}" -close_fd_mask=2 -artifact_prefix="$work/" &
    metered "$work/$seed/ours" all "${one_core[@]}" env TFLITE_REPRO_RUNTIME=current LD_LIBRARY_PATH="$work/recorder" \
      "$fuzzer" "${flags[@]}" -seed="$seed" -runs="$inputs" -artifact_prefix="$work/" || true
    # If interp_copy never opened the pipe, the other side still waits for it.
    : <>"$TRACE"
    wait $! || true
    "$count" speed "$work/$seed" "$inputs"
  done
}

# campaign NAME COMMAND SECONDS FLAG...: one worker, from an empty folder, for that much processor time.
campaign() {
  metered "$work/$1" "$3" "${one_core[@]}" "$2" fuzz --jobs 1 "${@:4}" --time $unlimited --out "$work/$1" ||
    die "the campaign stopped early; see $work/$1.log"
}

row_campaign() {
  # Only processor time counts, so the two may use every core.
  local profile=${2:-host-asan} part=fuzz cases one_core=()
  [[ $profile != arm64-* ]] || part=fuzz-arm64
  scripts/setup.sh $part "$profile"
  set_up_earlier $part@current "$profile@current"
  campaign theirs "$earlier/target/release/tflite-repro" "${1:-600}" --profile "$profile" --runtime current --seed "${seeds[0]}" &
  campaign ours "$repro" "${1:-600}" --profile "$profile" --seed "${seeds[0]}" --baseline fuzz/known-faults.ron
  wait $!
  "$count" rates "$work"
  mapfile -t cases < <("$count" listed-cases fuzz)
  answer "$work/listed.json" run "${cases[@]}" --profile "$profile" --runtime current
  # One release names the faults of both sides.
  answer "$work/ours.json" run "$work/ours/findings" --profile "$profile"
  answer "$work/theirs.json" run "$work/theirs/findings" --profile "$profile"
  "$count" found-again "$work" fuzz
}

row_founding() {
  local run side command times
  # With the other two, each release also makes its bundle in Java and asks a sanitizer.
  local parts=(arm64-guard host-asan java-asan)
  scripts/setup.sh "${parts[@]}"
  set_up_earlier "${parts[@]}"
  for run in 1 2 3; do
    for side in ours theirs; do
      command=$repro
      [ $side = ours ] || command=$earlier/target/release/tflite-repro
      timed "$work/$side-$run" "$command" reproduce corpora/reports/android-memcpy.txt --out "$work/$side-$run"
    done
  done
  for side in ours theirs; do
    mapfile -t times < <(cat "$work/$side"-?.seconds)
    echo "$side: median $(median "${times[@]}") s of ${times[*]}; $(cat "$work/$side"-?.log | grep -c ', verified$') verified bundles"
  done
}

# side_by_side SECONDS: a campaign and the fixed-order harness, for that much processor time each.
side_by_side() {
  local file
  harness fixed_order
  cargo run -q --release --locked -p tflite-repro-models --example write_models -- "$work/models"
  for file in "$work"/models/*; do
    # The last byte asks for XNNPACK.
    { cat "$file" && printf '\1\0\0\0%.0s' {1..15} && printf '\1\0\0\1'; } >"$file.xnnpack"
    printf '\1\0\0\0%.0s' {1..16} >>"$file"
  done
  mkdir "$work/crashes"
  ASAN_OPTIONS+=:symbolize=0 TMPDIR=$work metered "$work/theirs" "$1" "${one_core[@]}" "$work/fixed_order" "$work/models" \
    "${flags[@]}" -seed="${seeds[0]}" -fork=1 -ignore_crashes=1 -timeout=10 -close_fd_mask=2 -artifact_prefix="$work/crashes/" &
  campaign ours "$repro" "$1" --seed "${seeds[0]}"
  wait $! || die "the fixed-order harness stopped early; see $work/theirs.log"
}

# coverage NAME CORPUS COMMAND...: leaves the edges of each function in NAME.coverage. An input that crashes is removed.
coverage() {
  local replay=("${@:3}" "$2" "${flags[@]}" -runs=0 -timeout=60 -exact_artifact_path="$1.crash") crashing
  # The second run is the slow one, and a race may crash there alone.
  until ASAN_OPTIONS+=:symbolize=0 "${replay[@]}" >"$1.coverage" 2>&1 &&
    ASAN_SYMBOLIZER_PATH=$symbolizer "${replay[@]}" -print_coverage=1 >"$1.coverage" 2>&1; do
    # A seed is not named by its hash.
    crashing=$(find "$2" -type f -size "$(stat -c %s "$1.crash")c" -exec cmp -s "$1.crash" {} \; -print -quit)
    rm "$crashing" "$1.crash" || die "cannot replay $2; see $1.coverage"
  done
}

row_edges() {
  side_by_side "${1:-600}"
  coverage "$work/ours" "$work/ours/corpus" "$kit/fuzzers/$host-interp_operators"
  coverage "$work/theirs" "$work/models" "$work/fixed_order" -close_fd_mask=2
  "$count" edges "$work"
}

row_green() {
  local run status
  for ((run = 1; run <= ${1:-5}; run++)); do
    mkdir "$work/$run"
    status=0
    env -u ASAN_OPTIONS cargo fuzz run "${@:3}" interp_copy "$work/$run" -- -max_total_time="${2:-600}" -artifact_prefix="$work/" \
      >"$work/$run.log" 2>&1 || status=$?
    echo "run $run: exit status $status; $(grep -E '^#[0-9]+' "$work/$run.log" | tail -n 1)"
  done
}

row_memory() {
  local folder=${2:-$work/campaign}
  "$repro" fuzz --time "${1:-3600}" --out "$folder" "${@:3}" || [ $? = 1 ] || die "the campaign failed"
  "$count" memory "$folder"
}
