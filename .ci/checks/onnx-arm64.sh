#!/usr/bin/env bash
# Under qemu, a Linux arm64 runner passes a sample of ONNX's suite on the arm64 ONNX Runtime.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"
# shellcheck source=.ci/checks/onnx/suite.sh
source "$ROOT/.ci/checks/onnx/suite.sh"

target=aarch64-unknown-linux-gnu
apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross libstdc++6-arm64-cross
cd "$ROOT"
built=${CARGO_TARGET_DIR:-target}
BUNDLE=$SCRATCH/bundle
cargo run --quiet --locked -- runtime fetch onnx --platform=linux-arm64 --output="$BUNDLE"
wheel=$(onnx_wheel)

# The time goes on emulating the runtime, so an optimized runner would not repay its build.
step "building $target"
cross_toolchain $target
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  cargo build --quiet --locked --bin runner --target=$target
cp "$built/$target/debug/runner" "$BUNDLE"
use_machine qemu-aarch64 cortex-a76 /usr/aarch64-linux-gnu/lib

step "each kind of value, and a light model, on arm64"
sample='*_test_add*:*_test_conv_*:*_test_matmul_*:*_test_cast_*INT4*:*_test_cast_*FLOAT8E5M2:*_test_string_*'
sample+=':*_test_sequence_*:*_test_optional_*:*_test_loop13_seq:*_test_squeezenet'
expect_green "$wheel" --gtest_filter="$sample"

if have_shared "a fifth of ONNX's suite on arm64"; then
  step "a fifth of ONNX's suite on arm64"
  python3 -m zipfile -e "$wheel" "$SCRATCH"
  QEMU+=(-E GTEST_TOTAL_SHARDS=5 -E GTEST_SHARD_INDEX=0)
  emulate --format=jsonl "$SCRATCH"/onnx/backend/test/data/{node,simple,pytorch-*} >"$SCRATCH/onnx.jsonl" ||
    (($? == 1))
  check_onnx_outcomes "$SCRATCH/onnx.jsonl" --sample
fi
