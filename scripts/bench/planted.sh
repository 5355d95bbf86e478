# shellcheck shell=bash disable=SC2154 # variables come from bench.sh, rows.sh and the set-up scripts
# The row `planted`: changes the library as planted.txt says, and times a campaign on it.

planted_seconds=60

in_tree() { if [[ $1 == xnnpack/* ]]; then echo "$1"; else echo "tensorflow/lite/$1"; fi; }

# plant DIR RUNTIME BUILD SOURCE CHANGED SCRIPT: a library that differs from the build in one object.
plant() {
  local folder=$1 build=$3 source changed tree objects object make compile
  source=$(in_tree "$4") changed=$(in_tree "$5")
  if [ "$2" = current ]; then
    tree=$kit/source-current make=current_make objects=$(current_objects "$host" "$build") object=$source.o
  else
    tree=$kit/source make=tflite_make objects=$(objects_of "$host" "$build") object=${source%.cc}.o
  fi
  mkdir -p "$(dirname "$folder/source/$source")" "$(dirname "$folder/source/$changed")"
  cp "$tree/$source" "$folder/source/$source"
  sed "$6" "$tree/$changed" >"$folder/source/$changed"
  ! cmp -s "$folder/source/$changed" "$tree/$changed" || die "$6 does not change $changed"
  cp -as "$objects" "$folder/objects"
  rm "$folder/objects/$object" && rm -f "$folder"/objects/compiled-*

  # The build's own command for that object, on the changed copy. A precompiled header would hide a change to a header.
  compile=$("$make" "$host" "$build" -n OBJ="$folder/objects" "$folder/objects/$object" | grep -F -- " -c $source ")
  compile=$(sed -E 's/ -include-pch [^ ]+//' <<<"${compile%% -c "$source" *}")
  (cd "$tree" && eval "$compile" '-iquote "$folder/source" -ffile-prefix-map="$folder/source/=" \
    -c "$folder/source/$source" -o "$folder/objects/$object"')
  "$make" "$host" "$build" OBJ="$folder/objects" OUT="$folder"
}

# search DIR RUNTIME BUILD [FLAG]: prints the finding that is the planted fault, if the campaign meets it in time.
search() {
  local folder=$1 found='' left
  # A real fault stops the campaign too. The planted one is that whose case passes on the library as it is.
  while [ -z "$found" ]; do
    left=$("$count" seconds-left "$folder" $planted_seconds)
    [ "$left" != 0 ] || break
    metered "$(mktemp -u "$folder/search-XXXX")" "$left" "$repro" fuzz --profile "host-$3" --jobs 1 --stop-at-first "${@:4}" \
      --runtime "$folder/libtensorflowlite_c.so" --time "$unlimited" --out "$folder/campaign" || [ $? = 1 ] ||
      die "a campaign failed; see $folder"
    compgen -G "$folder/campaign/findings/*.ron" >/dev/null || continue
    answer "$folder/unchanged.json" run "$folder/campaign/findings" --profile "host-$3" --runtime "$2"
    found=$("$count" planted-finding "$folder")
  done
  echo "$found"
}

row_planted() {
  local name runtime build source changed script scope found
  while read -r -u 3 name runtime build source changed script; do
    [[ -n $name && $name != \#* ]] || continue
    [ $# = 0 ] || [[ " $* " == *" $name "* ]] || continue
    [ "$changed" != - ] || changed=$source
    plant "$work/$name" "$runtime" "$build" "$source" "$changed" "$script"
    # Outside the kernels, it is for interp_copy to find.
    scope=(--no-operators)
    [[ $source != kernels/* ]] || scope=()
    found=$(search "$work/$name" "$runtime" "$build" "${scope[@]}")
    echo "planted $name: ${found:-NOT found}, after $("$count" seconds-spent "$work/$name") s of processor time"
  done 3<"$root/scripts/bench/planted.txt"
}
