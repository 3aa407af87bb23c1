#!/usr/bin/env bash
# Usage: device-lab.sh COMMAND...
#
# Runs COMMAND, as root, beside two real adbd devices and a real sshd, and exits with its status.
# The devices have this machine's /usr, read-only, and none of its other files. The two phones
# have Android's shell and commands, mksh and toybox. COMMAND gets:
#
#   LAB_SERIALS     the serials of devices 1 and 2, split by a space; `adb` is connected to both
#   LAB_SSH_HOST    the board's name; `ssh`, `scp` and `sftp` on PATH know it
#   LAB_SSH_CONFIG  the same settings as a file, for `ssh -F`
#   LAB_DIR         LAB_DIR/1/data is device 1's /data; likewise 2 and ssh
#   lab-device kill|freeze|thaw|start 1|2|ssh
#
# adbd is a root shell with no authentication on every address, so the whole lab lives in a private
# network namespace with vsock refused. There is no network inside: build and fetch before entering.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

(($#)) || die "usage: device-lab.sh COMMAND..."
rig=$ROOT/.ci/rigs/device-lab
arch=$(dpkg --print-architecture)

apt_install adb openssh-client iproute2 procps util-linux mksh toybox gcc libc6-dev \
  libbrotli1 liblz4-1 libprotobuf32 libsystemd0 libzstd1 libwrap0
unpack_debs adbd bookworm-backports "$arch" \
  adbd android-lib{base,boringssl,cutils,log,ziparchive}
unpack_debs sshd bookworm "$arch" openssh-server

no_vsock=$CI_CACHE/no-vsock-$(cksum <"$rig/no-vsock.c" | cut -d' ' -f1)
if [[ ! -x $no_vsock ]]; then
  gcc -O2 -Wall -Werror -o "$no_vsock.$$" "$rig/no-vsock.c"
  mv "$no_vsock.$$" "$no_vsock"
fi

become_root=()
((EUID == 0)) || become_root=(sudo --preserve-env env "PATH=$PATH")
# pdeathsig and --kill-child: the lab ends with this process, however that ends.
exec "${become_root[@]}" setpriv --pdeathsig KILL \
  unshare --net --mount --pid --fork --mount-proc --kill-child \
  "$no_vsock" "$rig/inside.sh" "$@"
