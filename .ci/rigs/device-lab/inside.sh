#!/usr/bin/env bash
# Process 1 of the lab: starts the devices and runs the command. Its exit ends them all.
rig=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=.ci/rigs/device-lab/common.sh
source "$rig/common.sh"

(($$ == 1)) || die "start the lab with device-lab.sh"
trap 'exit 130' INT
trap 'exit 143' TERM

mount -t tmpfs -o mode=755 lab /run
# The adb server would claim a phone that is plugged in.
if [[ -d /dev/bus/usb ]]; then mount -t tmpfs none /dev/bus/usb; fi
mkdir -p "$LAB_DIR"/{bin,home,keys}
touch "$LAB_DIR/private"
require_private_namespace
ip link set lo up

export LAB_SSH_HOST=lab-board LAB_SSH_CONFIG=$LAB_DIR/ssh_config
for key in host user; do ssh-keygen -q -t ed25519 -N '' -C '' -f "$LAB_DIR/keys/$key"; done
echo "$LAB_SSH_HOST $(<"$LAB_DIR/keys/host.pub")" >"$LAB_DIR/keys/known_hosts"
cat >"$LAB_SSH_CONFIG" <<END
Host $LAB_SSH_HOST
  HostName 127.0.0.1
  Port $SSH_PORT
  User board
  HostKeyAlias $LAB_SSH_HOST
Host *
  IdentityFile $LAB_DIR/keys/user
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile $LAB_DIR/keys/known_hosts
  StrictHostKeyChecking yes
END
for tool in ssh scp sftp; do
  printf '#!/bin/sh\nexec /usr/bin/%s -F %s "$@"\n' "$tool" "$LAB_SSH_CONFIG" >"$LAB_DIR/bin/$tool"
  chmod +x "$LAB_DIR/bin/$tool"
done
ln -s "$rig/lab-device" "$LAB_DIR/bin/"

unset ANDROID_SERIAL ADB_SERVER_SOCKET ANDROID_ADB_SERVER_ADDRESS ANDROID_ADB_SERVER_PORT
LAB_SERIALS="$(adb_serial 1) $(adb_serial 2)"
export PATH=$LAB_DIR/bin:$PATH ADB_MDNS=0 LAB_SERIALS
HOME=$LAB_DIR/home TMPDIR=$LAB_DIR adb start-server </dev/null &>"$LAB_DIR/adb.log" ||
  die "the adb server did not start: $(<"$LAB_DIR/adb.log")"
for device in 1 2 ssh; do lab-device start "$device"; done

# In the background, so that a signal is handled at once.
"$@" <&0 &
wait $!
