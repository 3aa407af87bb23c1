#!/usr/bin/env bash
# The `repro.py` of each CPU fault in the catalogue exits 1 on LiteRT's Python package if that has the fault, and else 0.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"
build_runner
python_tools numpy flatbuffers ml_dtypes
litert_wheel
tflite_2_9
tflite_2_14
# The runner can drive release 2.21.0 only on a board.
apt_install libstdc++6-arm64-cross
cross_toolchain aarch64-unknown-linux-gnu
build_bundle linux-arm64
use_machine qemu-aarch64 cortex-a53 /usr/aarch64-linux-gnu/lib

PYTHONPATH=$LITERT_WHEEL python -B "$ROOT/.ci/faults/check_scripts.py" "$ROOT/src/catalogue/faults.toml" "$RUNNER" \
  "2.23.0=$RUNNER conformance" \
  "2.22.0=$RUNNER conformance --runtime=$(tflite_2_22)" \
  "2.17.1=$RUNNER conformance --runtime=$(tflite_2_17)" \
  "2.14.1=${ON_SID[*]} $RUNNER conformance --runtime=$TFLITE_2_14" \
  "2.9.0=$RUNNER conformance --runtime=$TFLITE_2_9" \
  "LiteRT 2.4.1=$RUNNER conformance --runtime=$LITERT_WHEEL/ai_edge_litert/libLiteRt.so" \
  "LiteRT 2.4.1=$RUNNER conformance --adapter=litert" \
  "2.21.0=${QEMU[*]} $BUNDLE/runner conformance"
