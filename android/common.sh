# shellcheck shell=bash
# What build.sh and apk.sh share. They keep to bash 3.2, which macOS ships, and so go without
# `set -u`: there it rejects an empty array.
set -eo pipefail
shopt -s nullglob

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$@" >&2; }

# die LINE...
die() {
  say "error: $1" "${@:2}"
  exit 2
}

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^# shellcheck/{/^# shellcheck/d;s/^# \{0,1\}//p;}' "$0"; }

# read_config [ABI]: sets the variables that config.py prints.
read_config() {
  local assignments
  command -v python3 >/dev/null || die "python3 is needed, to read ndk-build.toml"
  assignments=$(python3 "$root/android/config.py" "$root/ndk-build.toml" "$@") || exit 2
  eval "$assignments"
}

# Prints the highest version among the paths given, if any.
newest() { printf '%s\n' "$@" | sort -V | tail -n 1; }

# Prints the Android SDK's folder, if there is one.
find_sdk() {
  local folder
  for folder in "$ANDROID_HOME" "$ANDROID_SDK_ROOT" "$HOME/Android/Sdk" "$HOME/Library/Android/sdk"; do
    if [[ -d $folder ]]; then
      printf '%s\n' "$folder"
      return
    fi
  done
}

# Sets `work` to a folder that is removed on exit.
make_work_folder() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
}
