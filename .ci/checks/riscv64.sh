#!/usr/bin/env bash
# Under qemu, the Linux RISC-V bundle runs testdata and a sample of `conformance`, on Debian's build of TFLite.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

build_runner
cross_toolchain riscv64gc-unknown-linux-gnu

# Only Debian's unstable suite has it. It needs that suite's glibc, so it gets a root of its own.
unpack_debs tflite-riscv64 sid riscv64 --with-dependencies '?name(^libtensorflow-lite[0-9.]+$)'
lib=$CI_CACHE/tflite-riscv64/usr/lib
libraries=("$lib"/riscv64-linux-gnu/libtensorflow-lite.so.*)

# So few cases would not repay an optimized build.
CI_PROFILE=dev build_bundle linux-riscv64 --runtime="${libraries[0]}"
use_machine qemu-riscv64 rv64 "$lib"

step "testdata on RISC-V"
expect_green "$BUNDLE"

# That version is old, and fails some cases on every CPU. So exactly those cases must pass that pass on x86-64.
sample=(conformance --cases=8 --shrink_time=0s --gtest_print_time=0)
passing_cases() { { "$@" || (($? == 1)); } | grep -F ' OK ]'; }

step "a sample of conformance on RISC-V"
passing_cases emulate "${sample[@]}" >"$SCRATCH/riscv64.txt"

step "the same sample on x86-64"
tflite_2_14
passing_cases "${ON_SID[@]}" "$RUNNER" "${sample[@]}" --runtime="$TFLITE_2_14" >"$SCRATCH/x86-64.txt"

diff "$SCRATCH"/{x86-64,riscv64}.txt || die "other cases pass on RISC-V than on x86-64"
step "the same $(wc -l <"$SCRATCH/riscv64.txt") cases pass on both"
