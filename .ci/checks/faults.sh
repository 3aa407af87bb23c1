#!/usr/bin/env bash
# Each fault in the catalogue is confirmed by a witness that shares no code with the runner.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
make_scratch
litert_wheel
# The generator's environment has NumPy, FlatBuffers and TensorFlow.
generator_tool
tflite_2_9

PYTHONPATH=$LITERT_WHEEL "$(dirname "$GENERATOR")/python" -B "$ROOT/.ci/faults/confirm.py" "$ROOT"/{src/catalogue/faults.toml,docs/faults.zip} \
  2.9.0="$TFLITE_2_9" 2.17.1="$(tflite_2_17)" 2.22.0="$(tflite_2_22)"
