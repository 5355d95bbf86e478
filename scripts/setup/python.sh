# shellcheck shell=bash disable=SC2154 # variables come from common.sh
# Pinned wheels for Python 3.11, each group in a folder of its own.

install_wheels() {
  python3 -m pip --version >/dev/null 2>&1 || packages python3-pip
  say "downloading the wheels of $1, for Python 3.11"
  pins "$1" | awk '{ gsub(",", " --hash=sha256:", $1); print $2, "--hash=sha256:" $1 }' >"$2/requirements.txt"
  python3 -m pip install -q --disable-pip-version-check --root-user-action ignore --no-deps --only-binary :all: --no-compile \
    --require-hashes --upgrade -r "$2/requirements.txt" --target "$2" >&2 || die "pip could not install the pinned wheels"
}

# need_wheels GROUP
need_wheels() { provide "$1" "$(pins "$1" | digest)" install_wheels "$1"; }
