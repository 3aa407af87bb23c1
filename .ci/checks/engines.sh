#!/usr/bin/env bash
# TFLite's Python packages are green through `--adapter=litert`, and each example adapter finds a real fault.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch
cd "$SCRATCH"
python_tools flatbuffers tflite

# use PACKAGE...: puts the packages and their programs on the paths. They come without their dependencies, so that
# none sends telemetry.
use() {
  for package; do
    python_package "$package"
    export PYTHONPATH=$PYTHON_PACKAGE:${PYTHONPATH-} PATH=$PYTHON_PACKAGE/bin:$PATH
  done
}

# expect_green PACKAGE FLAG...
expect_green() (
  step "$*"
  use "$1"
  "$RUNNER" conformance --adapter=litert --format=pretty "${@:2}" >summary.txt || die "$(cat summary.txt)"
  grep 'known faults' summary.txt
)

# expect_fault EXAMPLE OP TYPE PACKAGE...
expect_fault() (
  step "$1"
  use ai-edge-litert==2.4.1 "${@:4}"
  adapter=$ROOT/examples/adapters/$1.py
  "$RUNNER" conformance --adapter="$adapter" --ops="$2" --types="$3" --cases=12 --ordinary --jobs=2 --shrink_time=5m \
    --save_failures=faults.zip --format=jsonl >results.jsonl || (($? == 1))
  python -B "$ROOT/.ci/faults/confirm_adapter.py" "$adapter" results.jsonl faults.zip
)

# Two of the packages need NumPy 1.
use numpy==1.26.4 ml-dtypes==0.5.3

expect_green ai-edge-litert==2.4.1
expect_green ai-edge-litert==2.4.1 --kernels=xnnpack
expect_green ai-edge-litert==2.4.1 --kernels=reference
expect_green tflite-runtime==2.14.0

expect_fault opencv_dnn AVERAGE_POOL_2D float32 opencv-python-headless==5.1.0.95
expect_fault openvino_cpu TRANSPOSE_CONV float32 openvino==2026.5.1
expect_fault tosa_reference MAX_POOL_2D float32 tosa-converter-for-tflite==2026.2.0 tosa-tools==2026.11.0
expect_fault xmos_xcore MAX_POOL_2D int8 xmos-ai-tools==1.4.2

step "the page for an engine's author"
use opencv-python-headless==5.1.0.95
PATH=${RUNNER%/*}:$PATH "$ROOT/.ci/run_page.py" "$ROOT/docs/adapters.md"

step "TensorFlow's own interpreter"
generator_tool
PYTHONPATH='' PATH=${GENERATOR%/*}:$PATH "$RUNNER" --adapter=litert "$ROOT/testdata" --format=pretty | tail -n 4
