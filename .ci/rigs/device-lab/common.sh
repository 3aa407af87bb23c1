# shellcheck shell=bash
# What the scripts inside the lab share.
set -euo pipefail

export LAB_DIR=/run/device-lab
# shellcheck disable=SC2034 # read by the scripts that source this
SSH_PORT=6022

adb_port() { echo $((6000 + $1)); }
adb_serial() { echo "127.0.0.1:$(adb_port "$1")"; }

die() {
  printf 'device lab: %s\n' "$*" >&2
  exit 125
}

# Nothing that listens may start where another machine could reach it.
require_private_namespace() {
  if [[ ! -e $LAB_DIR/private ]] || ip -brief link show up | grep -v '^lo ' >/dev/null; then
    die "this only works inside device-lab.sh"
  fi
}
