#!/usr/bin/env bash
# Process 1 of one device: builds its file system, moves into it and runs adbd or sshd.
# shellcheck source=.ci/rigs/device-lab/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

device=$1
require_private_namespace
(($$ == 1)) || die "start a device with lab-device"

share_read_only() {
  mkdir -p "$2"
  mount --bind -o ro "$1" "$2"
}

mount -t tmpfs -o mode=755 root "$LAB_DIR/$device/root"
cd "$LAB_DIR/$device/root"
mkdir -p data dev/{pts,shm} etc proc
mount --bind ../data data
mount -t proc proc proc
share_read_only /sys sys
share_read_only /usr usr
share_read_only /etc/alternatives etc/alternatives
for link in /bin /sbin /lib /lib64; do
  if [[ -L $link ]]; then cp -P "$link" .; fi
done
for node in null zero full random urandom tty; do
  touch "dev/$node"
  mount --bind "/dev/$node" "dev/$node"
done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx /proc/self/fd dev/
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
cp /etc/ld.so.cache etc/
printf '%s\n' root:x:0:0::/:/bin/sh sshd:x:100:100::/:/bin/false \
  'board:*:1000:1000::/data/board:/bin/sh' >etc/passwd
printf '%s\n' root:x:0: sshd:x:100: board:x:1000: >etc/group

if [[ $device == ssh ]]; then
  # A board has a home and a /tmp of its own. A phone has neither.
  install -d -o 1000 -g 1000 data/board
  mkdir -p tmp run/sshd
  mount -t tmpfs tmp tmp
  share_read_only "$CI_CACHE/sshd" opt/sshd
  cp "$LAB_DIR"/keys/{host,user.pub} etc/
  chmod 644 etc/user.pub
  cat >etc/sshd_config <<END
ListenAddress 127.0.0.1:$SSH_PORT
HostKey /etc/host
AuthorizedKeysFile /etc/user.pub
AuthenticationMethods publickey
AllowUsers board
PidFile none
Subsystem sftp internal-sftp
END
  device_path=/usr/sbin:/usr/bin
  server=(/opt/sshd/usr/sbin/sshd -D -e -f /etc/sshd_config)
else
  share_read_only "$CI_CACHE/adbd" opt/adbd
  libraries=(opt/adbd/usr/lib/*/android)
  # As on Android, the shell is mksh, and the commands are toybox's.
  mkdir -p system/bin
  for tool in $(toybox); do ln -s /usr/bin/toybox "system/bin/$tool"; done
  ln -sf /usr/bin/mksh system/bin/sh
  ln -sfn system/bin bin
  device_path=/system/bin
  # Not LD_LIBRARY_PATH, which every shell on the device would inherit.
  server=(env "ADBD_PORT=$(adb_port "$device")"
    /usr/bin/ld.so --library-path "/${libraries[0]}" /opt/adbd/usr/sbin/adbd)
fi

export PATH=/usr/sbin:/usr/bin
mkdir host
pivot_root . host
cd /
umount --lazy /host
rmdir /host
mount -o remount,bind,ro /
[[ ! -e $ROOT/.ci ]] || die "the devices can see $ROOT; keep the checkout outside /usr"

# The shell stays as process 1, to reap orphans.
exec env -i "PATH=$device_path" /usr/bin/bash -c '"$@" & wait $!' init "${server[@]}"
