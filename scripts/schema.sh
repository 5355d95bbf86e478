#!/usr/bin/env bash
# Writes harness/schema/src/generated from the pinned sources of TFLite. With --check it only compares.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [ "$*" != "" ] && [ "$*" != --check ]; then
  echo "usage: scripts/schema.sh [--check]" >&2
  exit 2
fi

. scripts/setup/common.sh
. scripts/setup/tflite.sh
. scripts/setup/current.sh
. scripts/setup/rust.sh

mkdir -p "$cache/downloads"
need_source
need_chromium
need_conda flatc

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
newest=$kit/chromium/tflite/src/tensorflow
register=lite/core/kernels/register.cc
generated=harness/schema/src/generated

# FlatBuffers' own compiler parses the schema, and then gives what it has parsed as JSON.
"$kit/flatc/bin/flatc" -o "$work" --binary --schema "$newest/compiler/mlir/lite/schema/schema.fbs"
"$kit/flatc/bin/flatc" -o "$work" --json --strict-json --defaults-json \
  "$kit/chromium/flatbuffers/src/reflection/reflection.fbs" -- "$work/schema.bfbs"
mkdir "$work/generated"
python3 scripts/schema/generate.py "$work/schema.json" "$work/generated" \
  "TFLITE_2_14=$kit/source/tensorflow/$register" "CURRENT=$newest/$register"

if [ "$*" != --check ]; then
  cp "$work"/generated/* "$generated"
elif ! diff -ru "$generated" "$work/generated"; then
  echo "$generated is not what the pinned sources give. Run scripts/schema.sh." >&2
  exit 1
fi
