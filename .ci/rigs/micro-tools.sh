#!/usr/bin/env bash
# Usage: micro-tools.sh COMMAND...
#
# Runs COMMAND with what micro/qemu.sh needs on PATH: Arm's compiler, and qemu-system-arm.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

(($#)) || die "usage: micro-tools.sh COMMAND..."
apt_install make python3 gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi
if ! command -v qemu-system-arm >/dev/null; then
  # Installing it would remove a newer qemu-utils, so it gets a root of its own.
  unpack_debs qemu-system bookworm "$(dpkg --print-architecture)" --with-dependencies qemu-system-arm
  tree=$CI_CACHE/qemu-system multiarch=$(gcc -print-multiarch)
  mkdir -p "$tree/wrapper"
  printf '#!/usr/bin/env bash\nexec ld.so --library-path %q %q "$@"\n' "/usr/lib/$multiarch:$tree/usr/lib/$multiarch:$tree/lib/$multiarch" \
    "$tree/usr/bin/qemu-system-arm" >"$tree/wrapper/draft.$$"
  chmod +x "$tree/wrapper/draft.$$"
  mv "$tree/wrapper/draft.$$" "$tree/wrapper/qemu-system-arm"
  PATH=$tree/wrapper:$PATH
fi
exec "$@"
