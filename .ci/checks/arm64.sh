#!/usr/bin/env bash
# Under qemu, the Linux arm64 bundle is green on testdata and edge-cases, and gives the expected outcomes on
# the corpus.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

apt_install libstdc++6-arm64-cross unzip
build_runner
cross_toolchain aarch64-unknown-linux-gnu
build_bundle linux-arm64
# This core has LSE atomics and dotprod, so it gets the newer of the bundle's libraries.
use_machine qemu-aarch64 cortex-a76 /usr/aarch64-linux-gnu/lib

step "testdata and edge-cases on arm64"
expect_green_on_all_kernels "$BUNDLE" "$ROOT/edge-cases"

step "the exact evaluator gives the same bits on arm64 as on this machine"
record=(record "$ROOT/testdata" "$ROOT/edge-cases" --kernels=exact --format=pretty)
emulate "${record[@]}" --output="$SCRATCH/arm64.zip"
"$RUNNER" "${record[@]}" --output="$SCRATCH/host.zip"
cmp <(unzip -p "$SCRATCH/arm64.zip") <(unzip -p "$SCRATCH/host.zip")

if have_shared "the corpus on arm64"; then
  step "the corpus on arm64"
  # The corpus has cases that no C library can run, so its own status is 1.
  emulate --format=gtest --results="$SCRATCH/corpus.jsonl" "$SHARED/corpus" >/dev/null || (($? == 1))
  python3 "$ROOT/.ci/check_outcomes.py" "$SCRATCH/corpus.jsonl" "$SHARED/expected/builtin.tsv" strict
fi
