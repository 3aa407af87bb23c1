#!/usr/bin/env bash
# Usage: conformance-arm64.sh [SEED...]
#
# Under qemu, generated cases are green on arm64, and a seed gives the same bytes as on this machine.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

apt_install libstdc++6-arm64-cross unzip
build_runner
cross_toolchain aarch64-unknown-linux-gnu
build_bundle linux-arm64
use_machine qemu-aarch64 cortex-a76 /usr/aarch64-linux-gnu/lib

step "the same bytes"
draw=(conformance --seed=9 --cases=40 '--gtest_filter=-*size_l*:*size_very_long*:*size_model*')
emulate "${draw[@]}" --output="$SCRATCH/arm64.zip"
"$RUNNER" "${draw[@]}" --output="$SCRATCH/host.zip"
cmp <(unzip -p "$SCRATCH/arm64.zip") <(unzip -p "$SCRATCH/host.zip")

(($#)) || set -- 1 2 3
for seed; do
  for kernels in builtin reference xnnpack; do
    step "seed $seed on the $kernels kernels"
    expect_green conformance --seed="$seed" --kernels=$kernels | grep -v '^ok '
  done
done
