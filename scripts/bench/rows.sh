# shellcheck shell=bash disable=SC2154 # variables come from bench.sh and the set-up scripts
# The rows of scripts/bench.sh that compare the fuzzer with something else. Each builds and starts its programs,
# and leaves their logs in $work. harness/campaign/examples/bench then counts the figures.

repro=${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro
count=${CARGO_TARGET_DIR:-$root/target}/release/examples/bench
fuzzer=$kit/fuzzers/$host-interp_copy
library=$kit/runtimes/$host-asan
# Both sides of each comparison run on that library.
export TFLITE_REPRO_RUNTIME=2.14
symbolizer=/usr/bin/llvm-symbolizer-19

# harness NAME: builds a C libFuzzer harness on the same library as interp_copy.
harness() {
  clang-19 -O1 -fsanitize=address,fuzzer -I "$kit/source" "$root/scripts/bench/$1.c" -o "$work/$1" \
    -Wl,--no-as-needed "$library/libtensorflowlite_c.so" -Wl,-rpath,"$library"
}

# timed NAME COMMAND...: runs it, whatever its status, with its output in NAME.log and its time in NAME.seconds.
timed() {
  local TIMEFORMAT=%R LC_NUMERIC=C
  { time "${@:2}" >"$1.log" 2>&1 || true; } 2>"$1.seconds"
}

# answer FILE ARGUMENT...: keeps the command's JSON. Status 1 is a finding or a fault, which is what a row is after.
answer() { "$repro" "${@:2}" --json >"$1" 2>>"$work/repro.log" || [ $? = 1 ] || die "$2 failed; see $1"; }

row_speed() {
  local inputs=${1:-10000}
  harness trace
  mkdir "$work/recorder"
  clang-19 -O1 -DRECORD -shared -fPIC "$root/scripts/bench/trace.c" -o "$work/recorder/$runtime_name" \
    -Wl,--no-as-needed "$library/libtensorflowlite_c.so" -Wl,-rpath,"$library"
  export TRACE=$work/calls
  LD_LIBRARY_PATH=$work/recorder "$fuzzer" -seed=1 -runs="$inputs" -artifact_prefix="$work/" 2>"$work/log" ||
    die "the recording stopped early; see $work/log"
  timed "$work/ours" "$fuzzer" -print_funcs=0 -seed=1 -runs="$inputs" -artifact_prefix="$work/"
  timed "$work/theirs" "$work/trace" -print_funcs=0 -detect_leaks=0 -close_fd_mask=2 -artifact_prefix="$work/"
  "$count" speed "$work" "$inputs"
}

# side_by_side SECONDS FLAG...: a campaign with these flags and the fixed-order harness, on a core each.
side_by_side() {
  local time=$1 file
  harness fixed_order
  cargo run -q --release --locked -p tflite-repro-scenario --example write_models -- "$work/seeds"
  for file in "$work"/seeds/*; do printf '\1\0\0\0%.0s' {1..16} >>"$file"; done
  mkdir "$work/crashes"
  ASAN_OPTIONS=symbolize=0 "$work/fixed_order" "$work/seeds" -fork=1 -ignore_crashes=1 -max_total_time="$time" -timeout=10 -detect_leaks=0 \
    -close_fd_mask=2 -artifact_prefix="$work/crashes/" 2>"$work/fixed.log" &
  answer "$work/campaign.json" fuzz --jobs 1 "${@:2}" --profile host-asan --time "$time" --out "$work/campaign"
  wait $! || true
  TFLITE_REPRO_KNOWN_FAULTS=$work/campaign/learnt.ron ASAN_SYMBOLIZER_PATH=$symbolizer "$fuzzer" "$work/campaign/corpus" \
    -runs=0 -print_coverage=1 -artifact_prefix="$work/" >"$work/coverage.log" 2>&1
  "$count" edges "$work" "$time"
}

row_edges() { side_by_side "${1:-600}" --variants; }

row_compare() {
  local file status
  side_by_side "${1:-600}" --allow-known all
  mkdir "$work/reports"
  for file in "$work"/crashes/crash-*; do
    # With USUAL set, the harness exits 42 if the model is valid.
    status=0
    USUAL=1 ASAN_OPTIONS=symbolize=0 "$work/fixed_order" "$file" -timeout=5 >/dev/null 2>&1 || status=$?
    if [ $status = 42 ]; then
      ASAN_SYMBOLIZER_PATH=$symbolizer "$work/fixed_order" "$file" >"$work/reports/${file##*/}" 2>&1 || true
    fi
  done
  "$count" faults "$work"
}

# plant DIR BUILD SOURCE CHANGED SCRIPT: a library that differs from the build in one object.
plant() {
  local changed=$1/source/tensorflow/lite/$4 source=$1/source/tensorflow/lite/$3 compile
  mkdir -p "$(dirname "$changed")" "$(dirname "$source")"
  cp "$kit/source/tensorflow/lite/$3" "$source"
  sed "$5" "$kit/source/tensorflow/lite/$4" >"$changed"
  ! cmp -s "$changed" "$kit/source/tensorflow/lite/$4" || die "$5 does not change $4"
  cp -as "$(objects_of "$host" "$2")" "$1/objects"
  rm "$1/objects/tensorflow/lite/${3%.cc}.o"
  read -ra compile < <(tflite_make "$host" "$2" flags)
  (cd "$kit/source" && "${compile[@]}" -iquote "$1/source" -ffile-prefix-map="$1/source/=" -c "$source" -o "$1/objects/tensorflow/lite/${3%.cc}.o")
  tflite_make "$host" "$2" OBJ="$1/objects" OUT="$1"
}

row_planted() {
  local name build source changed script folder found spent
  while read -r name build source changed script; do
    [[ $name != \#* ]] || continue
    [ $# = 0 ] || [[ " $* " == *" $name "* ]] || continue
    folder=$work/$name found='' spent=0
    plant "$folder" "$build" "$source" "$changed" "$script"
    # A real fault stops the campaign too. The planted one is that whose case passes on the library as it is.
    while [ -z "$found" ] && ((spent < 120)); do
      answer "$folder/campaign.json" fuzz --profile "host-$build" --runtime "$folder/libtensorflowlite_c.so" --jobs 1 \
        --stop-at-first --time $((120 - spent)) --out "$folder/campaign"
      spent=$("$count" seconds-spent "$folder")
      compgen -G "$folder/campaign/findings/*.ron" >/dev/null || continue
      answer "$folder/unchanged.json" run "$folder/campaign/findings" --profile "host-$build"
      found=$("$count" planted-finding "$folder")
    done
    if [ -n "$found" ]; then
      echo "planted $name: found in $spent s, as $found"
    else
      echo "planted $name: NOT found in 120 s"
    fi
  done <"$root/scripts/bench/planted.txt"
}

# examine NAME CASE: keeps what `run` says of a case, and how many steps `minimize` sees it take.
examine() {
  answer "$1.run.json" run "$2" --profile host-asan
  answer "$1.steps.json" minimize "$2" --profile host-asan --budget 0 --out "$1.unused.ron"
}

row_minimise() {
  local id folder left=${1:-10}
  for id in $("$count" known-faults "$root/fuzz"); do
    folder=$work/$id
    mkdir "$folder"
    TFLITE_REPRO_ALLOW_KNOWN=$id timed "$folder/search" "$fuzzer" -seed=1 -max_total_time=10 -exact_artifact_path="$folder/artifact"
    [ -e "$folder/artifact" ] || continue
    timed "$folder/minimize" "$repro" minimize "$folder/artifact" --profile host-asan --out "$folder/minimize.ron"
    # tmin writes nothing when it finds no smaller input.
    cp "$folder/artifact" "$folder/tmin"
    TFLITE_REPRO_ALLOW_KNOWN=$id timed "$folder/tmin" cargo fuzz tmin interp_copy "$folder/artifact" -- -exact_artifact_path="$folder/tmin"
    examine "$folder/artifact" "$folder/artifact"
    examine "$folder/minimize" "$folder/minimize.ron"
    examine "$folder/tmin" "$folder/tmin"
    "$count" minimised "$folder"
    ((--left > 0)) || break
  done
}

row_memory() {
  answer "$work/campaign.json" fuzz --profile host-asan --allow-known all --time "${1:-1800}" --out "$work/campaign"
  "$count" memory "$work"
}
