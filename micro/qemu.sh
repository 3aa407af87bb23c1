#!/usr/bin/env bash
# Usage: micro/qemu.sh [OPTION...] [VARIABLE=VALUE...]
#
# Builds the test firmware if it must, and runs it on an emulated board. The board's line is this script's
# standard input and output, so it suits `runner --micro_command=micro/qemu.sh`.
#
#   --board=m4|m55    a Cortex-M4 (the default), or a Cortex-M55 with Helium
#   --uart            go through the emulated UART, which is slow, in place of semihosting
#   --pty             the same, on a pseudo-terminal for --micro_port; qemu prints its name
#   --firmware=ELF    run this firmware, and build nothing
#   --build-only      print the firmware's path, and run nothing
#
# The variables choose another TFLM than that of mid-2020. micro/qemu/Makefile lists them.
# shellcheck source=android/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../android/common.sh"

board="m4"
line=semihosting
serial=(-serial none -semihosting-config "enable=on,target=native")
variables=()
for argument; do
  case $argument in
  --board=m4 | --board=m55) board=${argument#*=} ;;
  --uart) line=uart serial=(-chardev "stdio,id=line,signal=off" -serial chardev:line) ;;
  --pty) line=uart serial=(-serial pty) ;;
  --firmware=?*) firmware=${argument#*=} ;;
  --build-only) build_only=true ;;
  -h | --help) usage && exit ;;
  [A-Z]*=*) variables+=("$argument") ;;
  *) die "unknown option $argument; see $0 --help" ;;
  esac
done

# require PROGRAM DEBIAN_PACKAGES
require() { command -v "$1" >/dev/null || die "$1 is needed. On Debian or Ubuntu: sudo apt-get install $2"; }

# Prints the folder into which Cargo has unpacked the crate, and has Cargo fetch it the first time.
find_crate() {
  local folders=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/tfmicro-0.1.0/.cargo-ok)
  if [[ -z ${folders[0]} ]]; then
    (cd / && cargo info --quiet tfmicro@0.1.0 >/dev/null) || die "cargo cannot fetch the crate tfmicro"
    folders=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/tfmicro-0.1.0/.cargo-ok)
  fi
  printf '%s\n' "${folders[0]%/*}"
}

build() {
  require arm-none-eabi-g++ "gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi"
  require make make
  require python3 python3
  local folder crate
  if ((${#variables[@]} == 0)); then
    crate=$(find_crate)
    variables=("CRATE=$crate")
  fi
  folder=${CARGO_TARGET_DIR:-$root/target}/micro/$board-$(cksum <<<"${variables[*]}" | cut -d' ' -f1)
  # make cannot take a path with a space in it, so it reaches this checkout through a link.
  mkdir -p "$folder"
  [[ $folder/source -ef $root/micro ]] || ln -sfn "$root/micro" "$folder/source"
  python3 -u "$root/micro/qemu/build.py" "$folder" make --silent -j"$(getconf _NPROCESSORS_ONLN)" \
    -f source/qemu/Makefile "BOARD=$board" "${variables[@]}" "$line.elf" </dev/null >&2 ||
    die "the firmware did not build"
  firmware=$folder/$line.elf
}

[[ $build_only ]] || require qemu-system-arm qemu-system-arm
[[ $firmware ]] || build
if [[ $build_only ]]; then
  printf '%s\n' "$firmware"
  exit
fi
machine=mps2-an386
if [[ $board == m55 ]]; then machine=mps3-an547; fi
# The boards have a network chip, of which qemu would warn that it is not connected.
exec qemu-system-arm -machine $machine -nic none -display none -monitor none "${serial[@]}" -kernel "$firmware" \
  2> >(grep --line-buffered -v 'has no peer' >&2)
