#!/usr/bin/env bash
# Under qemu, the Linux RISC-V bundle runs testdata and a sample of `conformance`, on Debian's build of TFLite.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

apt_install gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
cross_toolchain riscv64gc-unknown-linux-gnu

# Only Debian's unstable suite has it. It needs that suite's glibc, so it gets a root of its own.
unpack_debs tflite-riscv64 sid riscv64 --with-dependencies '?name(^libtensorflow-lite[0-9.]+$)'
lib=$CI_CACHE/tflite-riscv64/usr/lib
libraries=("$lib"/riscv64-linux-gnu/libtensorflow-lite.so.*)

build_bundle linux-riscv64 --runtime="${libraries[0]}"
use_machine qemu-riscv64 rv64 "$lib"

step "testdata on RISC-V"
expect_green "$BUNDLE"

step "a sample of conformance on RISC-V"
expect_green conformance --cases=8
