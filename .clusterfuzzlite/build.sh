#!/usr/bin/env bash
# Leaves the fuzzers in $OUT, with their library and seeds. That folder can be moved to any other machine.
set -euo pipefail
shopt -s inherit_errexit
out=$(realpath -m -- "${OUT:?set OUT to the folder to fill}")
# The makefiles of set-up have a variable of the same name.
unset OUT
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/setup/common.sh
[ "${SANITIZER:-address}" = address ] || die "the fuzzers are built with the address sanitizer, and not $SANITIZER"

TFLITE_REPRO_HAS_COMMAND=1 scripts/setup.sh fuzz
. scripts/setup/env.sh
packages zip
mkdir -p "$out/lib"
cp -a "$kit/runtimes/current/$host-asan"/* "$out/lib"
cp -L "/usr/lib/$host-linux-gnu/libstdc++.so.6" "$out/lib"
cp /usr/share/doc/libstdc++6/copyright "$out/lib/LICENSE-libstdc++.txt"
for target in interp_copy interp_operators model_load; do
  cargo fuzz build --target "$host-unknown-linux-gnu" "$target"
  cp "${CARGO_TARGET_DIR:-target}/$host-unknown-linux-gnu/release/$target" "$out"
  zip -qjFS "$out/${target}_seed_corpus.zip" corpora/seeds/*
  printf '[libfuzzer]\ndetect_leaks = 0\nmax_len = 4096\n' >"$out/$target.options"
done
