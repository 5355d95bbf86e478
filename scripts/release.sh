#!/usr/bin/env bash
# Writes a release archive into a folder, out by default, and prints its path. It runs from wherever it is unpacked.
#   scripts/release.sh [DIR]
set -euo pipefail
shopt -s inherit_errexit nullglob
if [[ $# -gt 1 || ${1:-} == -* ]]; then
  sed -n '2,3s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
fi
out=$(realpath -m -- "${1:-out}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/setup/common.sh
scripts/setup.sh fuzz fuzz-arm64 host-asan host-guard arm64-asan arm64-guard java-asan java-guard watch watch-arm64
. scripts/setup/env.sh
packages jq

repro=${CARGO_TARGET_DIR:-target}/release/tflite-repro
name=$("$repro" --version | tr -d '()' | tr ' ' -)-$host-linux
[ ! -e "$out/$name.tar.gz" ] || die "$out/$name.tar.gz exists"
mkdir -p "$out"
work=$(mktemp -d "$out/.release-XXXX")
trap 'rm -rf "$work"' EXIT
top=$work/$name
mkdir -p "$top"/{bin,completions,kit/agents,licences/crates}

cp "$repro" "$top/bin"
cp -R README.md CHANGELOG.md CONTRIBUTING.md docs corpora LICENSE-* "$top"
for shell in bash zsh fish; do "$repro" completions $shell >"$top/completions/tflite-repro.$shell"; done
cp -R "$kit/fuzzers" "$kit/recorders" "$kit/javaagent/" "$kit/headers/" "$top/kit" --dereference
for arch in "$host" aarch64; do cp "$kit/agents/$arch"-{asan,guard} "$top/kit/agents"; done
# Each has its own LICENSES.txt. The JVM is the machine's.
for runtime in 2.14/"$host"-{asan,plain}{,-java} current/{"$host",aarch64}-asan $(cd "$kit/runtimes" && echo litert-*/*); do
  mkdir -p "$top/kit/runtimes/$runtime"
  cp -RT "$kit/runtimes/$runtime/" "$top/kit/runtimes/$runtime"
done

if [ "$host" != aarch64 ]; then
  mkdir -p "$top/kit/qemu/sysroot/lib"
  cp "$kit/qemu/qemu-aarch64" "$top/kit/qemu"
  cp -L "$kit"/qemu/sysroot/lib/{ld-linux-aarch64.so.1,lib{c,m,stdc++}.so.6,lib{dl.so.2,gcc_s.so.1,pthread.so.0,rt.so.1}} \
    "$top/kit/qemu/sysroot/lib"
  read -r hash path < <(pins qemu)
  dpkg --fsys-tarfile "$(fetch "$hash" "$path")" | tar -xO ./usr/share/doc/qemu-user/copyright >"$top/licences/qemu.txt"
  cp /usr/share/doc/libc6-arm64-cross/copyright "$top/licences/glibc.txt"
  cp /usr/share/doc/libstdc++6-arm64-cross/copyright "$top/licences/gcc.txt"
  cp -RL /usr/share/common-licenses "$top/licences"
  {
    echo "kit/qemu holds files of these Debian packages, unchanged. Debian has the source of each."
    echo "${path##*/}"
    dpkg-query -W libc6-arm64-cross libstdc++6-arm64-cross libgcc-s1-arm64-cross
  } >"$top/licences/sources.txt"
fi

# The crates that the programs are built from, and Rust's own library with its sanitizer runtimes.
cargo metadata --locked --all-features --format-version 1 --filter-platform "$host-unknown-linux-gnu" |
  jq -r '.packages[] | select(.source) | ["\(.name)-\(.version)", .license // "see its files", .manifest_path] | @tsv' |
  while IFS=$'\t' read -r crate licence manifest; do
    echo "$crate: $licence" >>"$top/licences/crates.txt"
    find "${manifest%/*}" -maxdepth 2 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' -exec cat {} + >"$top/licences/crates/$crate.txt"
  done
cp -R "$(rustc --print sysroot)"/share/doc/rust/{COPYRIGHT-library*,licenses*} "$top/licences"

tar -C "$work" --owner=0 --group=0 --exclude=.done -I 'gzip -1' -cf "$work/archive" "$name"
mv -n "$work/archive" "$out/$name.tar.gz"
echo "$out/$name.tar.gz"
