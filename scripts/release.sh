#!/usr/bin/env bash
# Writes a release into a folder, out by default, and prints its path last. It publishes nothing.
#   scripts/release.sh --wheel [DIR]   a Python wheel for this machine's architecture, which fetches Google's builds
#   scripts/release.sh [DIR]           an archive with the builds from source too, which needs no network
set -euo pipefail
shopt -s inherit_errexit nullglob
kind=archive
[ "${1:-}" != --wheel ] || { kind=wheel && shift; }
if [[ $# -gt 1 || ${1:-} == -* ]]; then
  sed -n '2,4s/^# *//p' "${BASH_SOURCE[0]}" >&2
  exit 2
fi
out=$(realpath -m -- "${1:-out}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
. scripts/setup/common.sh
. scripts/setup/tflite.sh
. scripts/setup/rust.sh
. scripts/setup/python.sh
. scripts/setup/javaagent.sh

# That of Debian 11, which the group oldest-glibc of pins.txt holds.
oldest_glibc=2.31
repro=${CARGO_TARGET_DIR:-target}/release/tflite-repro
mapfile -t architectures < <(printf '%s\n' "$host" aarch64 | uniq)

# begin FILE: makes the folder $top, with what every release has.
begin() {
  [ ! -e "$out/$1" ] || die "$out/$1 exists"
  mkdir -p "$out"
  work=$(mktemp -d "$out/.release-XXXX")
  trap 'rm -rf "$work"' EXIT
  top=$work/${1%.tar.gz}
  mkdir -p "$top"/{bin,licences/crates}
  cp README.md "$top"
  cp LICENSE-* "$top/licences"

  # The crates that the programs are built from, and Rust's own library with its sanitizer runtimes.
  packages jq
  cargo metadata --locked --all-features --format-version 1 --filter-platform "$host-unknown-linux-gnu" |
    jq -r '.packages[] | select(.source) | ["\(.name)-\(.version)", .license // "see its files", .manifest_path] | @tsv' |
    while IFS=$'\t' read -r crate licence manifest; do
      echo "$crate: $licence" >>"$top/licences/crates.txt"
      find "${manifest%/*}" -maxdepth 2 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' -exec cat {} + >"$top/licences/crates/$crate.txt"
    done
  cp -R "$(rustc --print sysroot)"/share/doc/rust/{COPYRIGHT-library*,licenses*} "$top/licences"
}

# finish FILE: $work/packed becomes the release.
finish() {
  mv -n "$work/packed" "$out/$1"
  echo "$out/$1"
}

# link_for_oldest_glibc ARCH: sets link_flags. The compiler's own libgcc_s may ask for a newer one, and is not shipped.
link_for_oldest_glibc() {
  local sysroot
  provide oldest-glibc "$(pins oldest-glibc | digest)" unpack_debs oldest-glibc
  sysroot=$(readlink "$kit/oldest-glibc")
  link_flags=(-Clink-arg={"--sysroot=$sysroot",-{B,L}"$sysroot/usr/$1-linux-gnu/lib","-Wl,--allow-shlib-undefined"})
}

check_glibc() {
  local needed
  needed=$(readelf -V "$1" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
  is_at_least "$needed" $oldest_glibc || die "${1##*/} needs glibc $needed, and a wheel promises $oldest_glibc"
}

write_wheel() {
  local version platform=manylinux_${oldest_glibc/./_}_$host file arch program
  check_can_download
  check_can_compile
  check_rust
  need_rust
  . scripts/setup/env.sh
  version=$(cargo pkgid -p tflite-repro | grep -oE '[^#@]+$')
  file=tflite_repro-$version-py3-none-$platform.whl
  begin "$file"
  programs=$top/share/tflite-repro

  packages g++
  link_for_oldest_glibc "$host"
  say "building tflite-repro"
  building=tflite-repro usual_seconds=300 build rustc --release --locked -p tflite-repro --bin tflite-repro -- "${link_flags[@]}"
  strip -o "$top/bin/tflite-repro" "$repro"
  for arch in "${architectures[@]}"; do
    link_for_oldest_glibc "$arch"
    need_agent "$arch" guard
    need_recorder "$arch"
  done
  for program in "$top"/bin/* "$programs"/*/*; do check_glibc "$program"; done
  need_javaagent
  keep "$kit/javaagent/agent.jar" javaagent/agent.jar
  # Only Debian and Ubuntu know by themselves where Debian's files are.
  debians_snapshot_service >"$programs/snapshot.txt"

  python3 -I scripts/wheel.py "$top" "$version" "$platform" "$work/packed"
  finish "$file"
}

add_qemu() {
  local hash path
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
}

write_archive() {
  local name shell arch runtime
  scripts/setup.sh fuzz fuzz-arm64 host-asan host-guard arm64-asan arm64-guard java-asan java-guard watch watch-arm64
  . scripts/setup/env.sh
  name=$("$repro" --version | tr -d '()' | tr ' ' -)-$host-linux
  begin "$name.tar.gz"
  mkdir -p "$top"/{completions,kit/{agents,fuzzers}}
  cp "$repro" "$top/bin"
  cp -R CHANGELOG.md CONTRIBUTING.md docs corpora LICENSE-* "$top"
  for shell in bash zsh fish; do "$repro" completions $shell >"$top/completions/tflite-repro.$shell"; done
  # Beside them, a fuzzer leaves links to each library of a user's that it has run.
  cp "$kit"/fuzzers/*-interp_* "$top/kit/fuzzers"
  cp -R "$kit/recorders" "$kit/javaagent/" "$kit/headers/" "$top/kit" --dereference
  for arch in "${architectures[@]}"; do cp "$kit/agents/$arch"-{asan,guard} "$top/kit/agents"; done
  # Each has its own LICENSES.txt. The JVM is the machine's.
  for runtime in 2.14/"$host"-{asan,plain}{,-java} current/{"$host",aarch64}-asan $(cd "$kit/runtimes" && echo litert-*/*); do
    mkdir -p "$top/kit/runtimes/$runtime"
    cp -RT "$kit/runtimes/$runtime/" "$top/kit/runtimes/$runtime"
  done
  [ "$host" = aarch64 ] || add_qemu
  tar -C "$work" --owner=0 --group=0 --exclude=.done -I 'gzip -1' -cf "$work/packed" "$name"
  finish "$name.tar.gz"
}

"write_$kind"
