# shellcheck shell=bash disable=SC2154 # variables come from common.sh
# Reads the table of runtimes and profiles, whose header explains its columns.

targets=$root/harness/runner/targets.txt

# rows runtime|profile: those rows of the table, without their first word.
rows() { sed -n "s/^$1 \+//p" "$targets"; }

# row runtime|profile NAME: that row without its first two words, or nothing.
row() { rows "$1" | awk -v name="$2" '$1 "" == name { $1 = ""; print }'; }

profile_names() { rows profile | cut -d' ' -f1; }

newest_wheel() { rows runtime | awk '$5 ~ /python/ { name = $1 } END { print name }'; }

# read_target PROFILE [RUNTIME]: sets arch, runtime, detector, build, recipe and interfaces.
# It fails if there is no such profile or runtime, or if the runtime has no build for the profile.
# shellcheck disable=SC2034 # the caller uses them
read_target() {
  local architectures detectors
  read -r arch runtime detector _ < <(row profile "$1") || return
  [ "$arch" != host ] || arch=$host
  runtime=${2:-$runtime}
  build=${detector/guard/plain}
  read -r recipe architectures detectors interfaces _ < <(row runtime "$runtime") || return
  interfaces=${interfaces//@$arch/}
  [[ ,$architectures, == *",$arch,"* && ,$detectors, == *",$detector,"* ]]
}

# offers INTERFACE: whether the target that was last read has it.
offers() { [[ ,$interfaces, == *",$1,"* ]]; }

# read_wheel ARCH_SUFFIX [RUNTIME]: the same for a wheel, by default the newest. The suffix is -arm64 or nothing.
# shellcheck disable=SC2034 # the caller uses it
read_wheel() {
  local profile=host-guard
  [ -z "$1" ] || profile=arm64-guard
  read_target "$profile" "${2:-$(newest_wheel)}" && offers python && recipe=
}
