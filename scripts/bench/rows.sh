# shellcheck shell=bash disable=SC2154 # variables come from bench.sh and the set-up scripts
# The rows of scripts/bench.sh that compare the fuzzer with something else. Each works in $work, and prints its figures.

repro=${CARGO_TARGET_DIR:-$root/target}/release/tflite-repro
fuzzer=$kit/fuzzers/$host-interp_copy
library=$kit/runtimes/$host-asan
symbolizer=/usr/bin/llvm-symbolizer-19

# harness NAME: builds a C libFuzzer harness on the same library as interp_copy.
harness() {
  clang-19 -O1 -fsanitize=address,fuzzer -I "$kit/source" "$root/scripts/bench/$1.c" -o "$work/$1" \
    -Wl,--no-as-needed "$library/libtensorflowlite_c.so" -Wl,-rpath,"$library"
}

# seconds COMMAND...: runs it with its output in $work/log, whatever its status, and prints how long it took.
seconds() {
  local start=$EPOCHREALTIME
  "$@" >"$work/log" 2>&1 || true
  awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $start }"
}

row_speed() {
  local inputs=10000 ours theirs
  harness trace
  mkdir "$work/recorder"
  clang-19 -O1 -DRECORD -shared -fPIC "$root/scripts/bench/trace.c" -o "$work/recorder/$runtime_name" \
    -Wl,--no-as-needed "$library/libtensorflowlite_c.so" -Wl,-rpath,"$library"
  export TRACE=$work/calls
  LD_LIBRARY_PATH=$work/recorder "$fuzzer" -seed=1 -runs=$inputs -artifact_prefix="$work/" 2>"$work/log" ||
    die "the recording stopped early; see $work/log"
  ours=$(seconds "$fuzzer" -print_funcs=0 -seed=1 -runs=$inputs -artifact_prefix="$work/")
  grep -q "^Done $inputs runs" "$work/log" || die "interp_copy stopped early; see $work/log"
  theirs=$(seconds "$work/trace" -print_funcs=0 -detect_leaks=0 -close_fd_mask=2 -artifact_prefix="$work/")
  grep -q 'fuzz target exited' "$work/log" || die "the C harness stopped early; see $work/log"
  awk "BEGIN { printf \"cases a second: interp_copy %d, plain C %d, ratio %.2f\n\", $inputs / $ours, $inputs / $theirs, $theirs / $ours }"
}

# The edges of the library that the campaign's corpus covers. libFuzzer's own count includes tflitec and the fuzz target.
campaign_edges() {
  TFLITE_REPRO_KNOWN_FAULTS=$work/campaign/learnt.ron ASAN_SYMBOLIZER_PATH=$symbolizer "$fuzzer" "$work/campaign/corpus" \
    -runs=0 -print_coverage=1 -artifact_prefix="$work/" 2>&1 |
    awk '/^COVERED_FUNC/ && !/\.rs:/ { split($5, edges, "/"); sum += edges[1] } END { print sum }'
}

# fixed_edges SECONDS: libFuzzer's count at that time, which its last job overruns. The harness has few edges of its own.
fixed_edges() { awk -v most="$1" '/^#[0-9]+: cov:/ && $13 + 0 <= most { edges = $3 } END { print edges }' "$work/fixed.log"; }

# The first line of the library in each report on standard input.
faulty_line() { grep -m 1 -oP ' #\d+ .* \K\S*tensorflow/\S+?:\d+' | sed 's,.*tensorflow/,,' || true; }

# side_by_side SECONDS FLAG...: a campaign with these flags and the fixed-order harness, on a core each.
side_by_side() {
  local time=$1 file
  harness fixed_order
  cargo run -q --release --locked -p tflite-repro-scenario --example write_models -- "$work/seeds"
  for file in "$work"/seeds/*; do printf '\1\0\0\0%.0s' {1..16} >>"$file"; done
  mkdir "$work/crashes"
  ASAN_OPTIONS=symbolize=0 "$work/fixed_order" "$work/seeds" -fork=1 -ignore_crashes=1 -max_total_time="$time" -timeout=10 -detect_leaks=0 \
    -close_fd_mask=2 -artifact_prefix="$work/crashes/" 2>"$work/fixed.log" &
  "$repro" fuzz --jobs 1 "${@:2}" --time "$time" --out "$work/campaign" --json >"$work/campaign.json" 2>"$work/campaign.log" ||
    [ $? = 1 ]
  wait $! || true
  grep -q "^INFO: fuzzed for" "$work/fixed.log" || die "the fixed-order harness stopped early; see $work/fixed.log"
  echo "edges: campaign $(campaign_edges), fixed order $(fixed_edges "$time")"
}

row_edges() { side_by_side "${1:-600}" --variants; }

row_compare() {
  local file status
  side_by_side "${1:-600}" --allow-known all
  for file in "$work"/crashes/crash-*; do
    status=0
    USUAL=1 ASAN_OPTIONS=symbolize=0 "$work/fixed_order" "$file" -timeout=5 >/dev/null 2>&1 || status=$?
    [ $status != 42 ] || ASAN_SYMBOLIZER_PATH=$symbolizer "$work/fixed_order" "$file" 2>&1 | faulty_line || true
  done | sort -u >"$work/fixed-faults.txt"
  echo "distinct faults on a valid model: campaign" \
    "$(jq '[.findings[] | select(.blame == "runtime") | .place | values] | unique | length' "$work/campaign.json")," \
    "fixed order $(wc -l <"$work/fixed-faults.txt"), among its $(find "$work/crashes" -name 'crash-*' | wc -l) crashing inputs"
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
  local name build source changed script folder found spent case
  while read -r name build source changed script; do
    [ $# = 0 ] || [[ " $* " == *" $name "* ]] || continue
    folder=$work/$name found='' spent=0
    plant "$folder" "$build" "$source" "$changed" "$script"
    # A real fault stops the campaign too. The planted one is that whose case passes on the library as it is.
    while [ -z "$found" ] && ((spent < 120)); do
      "$repro" fuzz --profile "host-$build" --runtime "$folder/libtensorflowlite_c.so" --jobs 1 --stop-at-first \
        --time $((120 - spent)) --out "$folder/campaign" --json >"$folder/result.json" 2>>"$folder/log" || [ $? = 1 ]
      spent=$(jq '.seconds + 1' "$folder/result.json")
      while read -r case; do
        "$repro" run "$case" --profile "host-$build" --json >"$folder/run.json" || [ $? = 1 ]
        ! jq -e '.results[0].outcome | IN("clean", "refused")' "$folder/run.json" >/dev/null || found=${case##*/}
      done < <(jq -r '.findings[].case' "$folder/result.json")
    done
    echo "planted $name: ${found:+found in $spent s, as }${found:-NOT found in 120 s}"
  done < <(grep -v '^#' "$root/scripts/bench/planted.txt")
}

# fault_of CASE: its signature.
fault_of() { { "$repro" run "$1" --json || true; } | jq -r '.results[0].signature'; }

row_minimise() {
  local id artifact ours theirs smallest made=0
  while read -r id && ((made < 10)); do
    artifact=$work/$id
    TFLITE_REPRO_ALLOW_KNOWN=$id "$fuzzer" -seed=1 -max_total_time=10 -exact_artifact_path="$artifact" 2>"$work/log" || true
    [ -e "$artifact" ] || continue
    made=$((made + 1))
    ours=$(seconds "$repro" minimize "$artifact" --out "$artifact.ron")
    theirs=$(TFLITE_REPRO_ALLOW_KNOWN=$id seconds cargo fuzz tmin interp_copy "$artifact" -- -exact_artifact_path="$artifact.tmin")
    smallest=$artifact.tmin
    [ -e "$smallest" ] || smallest=$artifact
    echo "$id: $(steps "$artifact") steps;" \
      "minimize $(steps "$artifact.ron") in $ours s, $(same "$artifact" "$artifact.ron");" \
      "tmin $(steps "$smallest") in $theirs s, $(same "$artifact" "$smallest")"
  done < <(grep -oP '^ +id: "\K[^"]+' "$root/fuzz/known-faults.ron")
}

steps() { rm -f "$work/unused.ron" && { "$repro" minimize "$1" --budget 0 --out "$work/unused.ron" --json 2>/dev/null || true; } | jq .steps_before; }
same() { if [ "$(fault_of "$1")" = "$(fault_of "$2")" ]; then echo "same bug"; else echo "ANOTHER bug"; fi; }

row_memory() {
  "$repro" fuzz --allow-known all --time "${1:-1800}" --out "$work/campaign" --json >"$work/campaign.json" || [ $? = 1 ]
  jq -r '.timeline | group_by(.seconds / 300 | floor)[] |
    "up to \(.[-1].seconds) s: largest worker \(map(.worker_mib) | max) MiB, corpus \(.[-1].corpus)"' "$work/campaign.json"
}
