# shellcheck shell=bash
# Shared by the set-up steps: locations, progress, verified downloads and the cache.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${TFLITE_REPRO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tflite-repro}
# The kit is this checkout's view of the cache: links with stable names.
kit=$root/.kit
host=$(uname -m)

say() { printf '[set-up %dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*" >&2; }

die() {
  printf 'set-up failed: %s\n' "$*" >&2
  exit 3
}

digest() { sha256sum | cut -c1-16; }

# alone NAME COMMAND...: runs it while no other set-up on this cache runs one under the same name.
alone() {
  mkdir -p "$cache/locks"
  (
    flock -n 9 || { say "waiting for another set-up, which is at $1" && flock 9; }
    "${@:2}"
  ) 9>"$cache/locks/$1"
}

# pins GROUP: the "hash location" lines of one group.
pins() { awk -v group="$1" '$1 == group { print $2, $3 }' "$root/scripts/setup/pins.txt"; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# packages NAME...: install the system packages that are missing.
packages() {
  local name missing=()
  command -v dpkg-query >/dev/null || die "set-up needs Debian or a Debian container"
  for name; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  alone apt install_packages "${missing[@]}"
}

install_packages() {
  say "installing $*"
  as_root apt-get update -qq >&2 || say "some package lists could not be refreshed"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-remove \
    "$@" >"$cache/apt.log" || die "apt-get could not install $*; see $cache/apt.log"
}

# shellcheck disable=SC2016 # $(REPO_URI) is apt's own placeholder
configured_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p; }

mirror() {
  local url=${TFLITE_REPRO_MIRROR:-$(configured_mirror)}
  if [ -z "$url" ]; then
    as_root apt-get update -qq >&2
    url=$(configured_mirror)
  fi
  [ -n "$url" ] || die "apt knows no Debian mirror; set TFLITE_REPRO_MIRROR to the URL of one"
  echo "${url%/}"
}

has_hash() { [ -f "$2" ] && [ "$(sha256sum <"$2" | cut -d' ' -f1)" = "$1" ]; }

# fetch HASH POOL_PATH: print the path of the verified download.
fetch() { alone "${2##*/}" download "$@"; }

download() {
  local file=$cache/downloads/${2##*/} url
  if ! has_hash "$1" "$file"; then
    url=$(mirror)/$2
    say "downloading ${2##*/}"
    has_hash "$1" "$file.part" || curl -fsSL --retry 3 -C - -o "$file.part" "$url" ||
      curl -fsSL -o "$file.part" "$url" ||
      die "cannot download $url. If Debian has dropped it, point TFLITE_REPRO_MIRROR at a snapshot of 2026-12-25, or put the file in $cache/downloads"
    if ! has_hash "$1" "$file.part"; then
      rm -f "$file.part"
      die "$url does not have the pinned SHA-256 $1"
    fi
    mv "$file.part" "$file"
  fi
  echo "$file"
}

# unpack_debs GROUP DIR
unpack_debs() {
  # Asking apt takes seconds, so it is asked once for the group.
  local hash path file TFLITE_REPRO_MIRROR=${TFLITE_REPRO_MIRROR:-$(configured_mirror)}
  while read -r hash path; do
    file=$(fetch "$hash" "$path")
    dpkg -x "$file" "$2"
  done < <(pins "$1")
}

# make_once DIR COMMAND...: another set-up may have made it while this one waited for its turn.
make_once() {
  [ ! -e "$1/.done" ] || return 0
  mkdir -p "$1"
  "${@:2}" "$1"
  touch "$1/.done"
}

# provide NAME KEY COMMAND...: make $kit/NAME a link to what "COMMAND... DIR" leaves in DIR.
# The command runs once for each key. An interrupted one runs again in the same folder.
provide() {
  local name=$1 dir=$cache/${1//\//-}-$2
  shift 2
  [ -e "$dir/.done" ] || alone "${dir##*/}" make_once "$dir" "$@"
  mkdir -p "$(dirname "$kit/$name")"
  [ "$(readlink "$kit/$name")" = "$dir" ] || ln -sfn "$dir" "$kit/$name"
}

# cross_tools ARCH: a linker and C++ library for ARCH.
cross_tools() {
  packages g++
  [ "$1" = "$host" ] || packages "g++-$1-linux-gnu"
}
