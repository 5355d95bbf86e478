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

# Both sides of a comparison run on one core, with the flags and options that fuzz/src/shortcuts.rs gives interp_copy.
one_core=(taskset --cpu-list "$(python3 -c 'import os; print(max(os.sched_getaffinity(0)))')")
flags=(-entropic=0 -use_counters=0 -detect_leaks=0 -print_funcs=0 -print_final_stats=1)
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1:detect_leaks=0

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

row_speed() {
  local inputs=${1:-5000} trace ignored=()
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
  metered "$work/theirs" all "${one_core[@]}" "$work/trace" "${flags[@]}" -close_fd_mask=2 -artifact_prefix="$work/" &
  metered "$work/ours" all "${one_core[@]}" env TFLITE_REPRO_RUNTIME=current LD_LIBRARY_PATH="$work/recorder" \
    "$fuzzer" "${flags[@]}" -seed="${2:-2}" -runs="$inputs" -artifact_prefix="$work/" || true
  # If interp_copy never opened the pipe, the other side still waits for it.
  : <>"$TRACE"
  wait $! || true
  "$count" speed "$work" "$inputs"
}

# campaign SECONDS FLAG...: one worker, from an empty folder, for that much processor time.
campaign() {
  metered "$work/ours" "$1" "${one_core[@]}" "$repro" fuzz --jobs 1 "${@:2}" --time $unlimited --out "$work/campaign" ||
    die "the campaign stopped early; see $work/ours.log"
}

# side_by_side SECONDS FLAG...: a campaign with these flags and the fixed-order harness, for that much processor time each.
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
    "${flags[@]}" -fork=1 -ignore_crashes=1 -timeout=10 -close_fd_mask=2 -artifact_prefix="$work/crashes/" &
  campaign "$@"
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
  coverage "$work/ours" "$work/campaign/corpus" "$kit/fuzzers/$host-interp_operators"
  coverage "$work/theirs" "$work/models" "$work/fixed_order" -close_fd_mask=2
  "$count" edges "$work"
}

row_compare() {
  local file status
  side_by_side "${1:-600}"
  mkdir "$work/stacks"
  export ASAN_OPTIONS+=:symbolize=0
  for file in "$work"/crashes/crash-*; do
    # With USUAL set, the harness exits 42 if the model is valid.
    status=0
    USUAL=1 "$work/fixed_order" "$file" -timeout=5 >/dev/null 2>&1 || status=$?
    [ $status = 42 ] || continue
    "$work/fixed_order" "$file" -timeout=5 >"$file.log" 2>&1 || true
    sed -n '/ #0 /,/^$/p' "$file.log" | sed -n '/^$/q; s/.*libtensorflowlite_c.so+\(0x[0-9a-f]*\).*/\1/p' |
      "$symbolizer" --obj="$library/libtensorflowlite_c.so" --functions=short --output-style=JSON >"$work/stacks/${file##*/}"
  done
  "$count" faults "$work"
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

# on_models NAME FUZZER SECONDS: fuzzes MediaPipe's models on 2.14 for that long, and starts again after each crash.
on_models() {
  local end=$((SECONDS + $3)) seed=0
  mkdir "$work/$1"
  while ((SECONDS < end)); do
    seed=$((seed + 1))
    ASAN_OPTIONS+=:symbolize=0 TFLITE_REPRO_RUNTIME=2.14 TFLITE_REPRO_MODELS=$kit/models metered "$work/$1/$seed" all \
      "${one_core[@]}" "$2" "${flags[@]}" -seed=$seed -max_total_time=$((end - SECONDS + 1)) -artifact_prefix="$work/$1/" ||
      grep -q 'Test unit written' "$work/$1/$seed.log" || die "$2 did not run; see $work/$1"
  done
}

row_models() {
  local first=${2:-$root/out/first-release} triple=$host-unknown-linux-gnu
  if [ ! -d "$first" ]; then
    mkdir "$first"
    git archive 2b80519 | tar -x -C "$first"
  fi
  [ -e "$first/.kit" ] || ln -s "$kit" "$first/.kit"
  (cd "$first" && CARGO_TARGET_DIR=target cargo fuzz build --target "$triple" interp_copy)
  on_models theirs "$first/target/$triple/release/interp_copy" "${1:-300}" &
  on_models ours "$fuzzer" "${1:-300}"
  wait $!
  "$count" models "$work"
}

# examine NAME CASE: keeps what `run` says of a case, and how many steps `minimize` sees it take.
examine() {
  answer "$1.run.json" run "$2"
  answer "$1.steps.json" minimize "$2" --budget 0 --out "$1.unused.ron"
}

row_minimise() {
  local id folder
  export TFLITE_REPRO_RUNTIME=2.14
  for id in $("$count" guards .); do
    folder=$work/$id
    mkdir "$folder"
    TFLITE_REPRO_ALLOW_KNOWN=$id timed "$folder/search" "$fuzzer" -seed=1 -max_total_time=10 -exact_artifact_path="$folder/artifact"
    [ -e "$folder/artifact" ] || continue
    timed "$folder/minimize" "$repro" minimize "$folder/artifact" --out "$folder/minimize.ron"
    # tmin writes nothing when it finds no smaller input.
    cp "$folder/artifact" "$folder/tmin"
    TFLITE_REPRO_ALLOW_KNOWN=$id timed "$folder/tmin" cargo fuzz tmin interp_copy "$folder/artifact" -- -exact_artifact_path="$folder/tmin"
    examine "$folder/artifact" "$folder/artifact"
    examine "$folder/minimize" "$folder/minimize.ron"
    examine "$folder/tmin" "$folder/tmin"
    "$count" minimised "$folder"
  done
}

row_memory() {
  local folder=${2:-$work/campaign}
  "$repro" fuzz --time "${1:-3600}" --out "$folder" "${@:3}" || [ $? = 1 ] || die "the campaign failed"
  "$count" memory "$folder"
}
