#!/usr/bin/env bash
# Usage: arm-cpuinfo.sh cortex-a76|cortex-a72|cortex-a53|cortex-a15 ROOT
#
# Writes ROOT/proc/cpuinfo, for `qemu-aarch64 -L ROOT` or `qemu-arm -L ROOT`. qemu-user 7.2 shows a
# guest the host's x86 file. TFLite's cpuinfo library then finds no core, and on arm64 it dies of
# SIGSEGV in the first matrix multiplication.
set -euo pipefail

case ${1-} in
cortex-a76) architecture=8 part=0xd0b features='fp asimd atomics fphp asimdhp asimdrdm asimddp' ;;
cortex-a72) architecture=8 part=0xd08 features='fp asimd crc32' ;;
cortex-a53) architecture=8 part=0xd03 features='fp asimd crc32' ;;
cortex-a15) architecture=7 part=0xc0f features='half thumb vfp edsp neon vfpv3 vfpv4 idiva idivt' ;;
*) echo "usage: arm-cpuinfo.sh cortex-a76|cortex-a72|cortex-a53|cortex-a15 ROOT" >&2 && exit 2 ;;
esac

mkdir -p "$2/proc"
# One entry for each of the host's cores, since /sys is still the host's.
for ((core = 0; core < $(nproc --all); core++)); do
  printf '%s\t: %s\n' processor "$core" Features "$features" 'CPU implementer' 0x41 \
    'CPU architecture' "$architecture" 'CPU variant' 0x4 'CPU part' "$part" 'CPU revision' 0
  echo
done >"$2/proc/cpuinfo"
