#!/usr/bin/env bash
# testdata and edge-cases are green on each kind of x86-64 CPU that qemu emulates, since kernels are picked by CPU.
# qemu has no AVX-512, so only `cargo test` on a machine that has it covers that kind.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

cd "$ROOT"
cargo build --locked
BUNDLE=${CARGO_TARGET_DIR:-target}/debug
runtime=${TFLITE_RUNTIME:-$("$BUNDLE/runner" runtime fetch)}

# check_cpu MODEL FEATURES: FEATURES is what the runner must detect, which proves that the CPU is emulated.
check_cpu() {
  step "$1"
  # check=off silences warnings about features that only an operating system would use.
  QEMU=("$(command -v qemu-x86_64)" -cpu "$1,check=off")
  emulate --runtime="$runtime" --format=jsonl testdata/neg.zip >"$SCRATCH/neg.jsonl"
  grep -qF "\"cpu_features\":[$2]" "$SCRATCH/neg.jsonl" || die "the runner did not detect $2 on $1"
  expect_green_on_all_kernels --runtime="$runtime" testdata edge-cases
}

# The default runtime needs AVX, so nothing older can run it.
check_cpu SandyBridge '"sse4.2","avx"'
check_cpu IvyBridge '"sse4.2","avx","f16c"'
check_cpu Haswell '"sse4.2","avx","avx2","fma","f16c"'
