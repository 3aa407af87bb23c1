#!/usr/bin/env bash
# Under qemu, the cores of the common boards are green with the library that the runner chooses by itself.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

apt_install libstdc++6-arm64-cross
build_runner
cross_toolchain aarch64-unknown-linux-gnu
build_bundle linux-arm64

for run in cortex-a53:xnnpack cortex-a53:builtin cortex-a72:builtin; do
  core=${run%:*} kernels=${run#*:}
  use_machine qemu-aarch64 "$core" /usr/aarch64-linux-gnu/lib
  step "the $kernels kernels on a $core"
  expect_green "$BUNDLE" "$ROOT/edge-cases" --kernels="$kernels" | tail -n 1
  expect_green conformance --kernels="$kernels" | tee "$SCRATCH/summary.txt"
  grep -q '^tested libLiteRt.so' "$SCRATCH/summary.txt" || die "it tested another library"
done
