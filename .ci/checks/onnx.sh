#!/usr/bin/env bash
# ONNX's suite ends as it does under ONNX's Python runner, its light models pass, and downloads work.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=.ci/checks/onnx/suite.sh
source "$ROOT/.ci/checks/onnx/suite.sh"

apt_install curl python3
make_scratch
cd "$ROOT"

step "downloads from a server on loopback"
cargo test --quiet --locked --test platforms -- --ignored onnx::
runner=${CARGO_TARGET_DIR:-target}/debug/runner
wheel=$(onnx_wheel)
# The cases of the folder `real`, which the table leaves out.
light='*_test_bvlc_alexnet:*_test_densenet121:*_test_inception_v?:*_test_resnet50:*_test_shufflenet'
light+=':*_test_squeezenet:*_test_vgg19:*_test_zfnet512'

step "the light models"
"$runner" "$wheel" --gtest_filter="$light" --format=pretty --timeout=300

if have_shared "ONNX's suite against its table"; then
  step "ONNX's suite"
  # ONNX Runtime fails some of them, so the run's own status is 1.
  "$runner" "$wheel" --gtest_filter="-$light" --format=jsonl >"$SCRATCH/onnx.jsonl" || (($? == 1))
  check_onnx_outcomes "$SCRATCH/onnx.jsonl"
fi
