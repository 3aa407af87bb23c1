#!/usr/bin/env bash
# The `repro.py` of each CPU fault in the catalogue exits 1 on LiteRT's Python package if that has the fault, and else 0.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_release_runner
make_scratch
python_tools numpy flatbuffers ml_dtypes
litert_wheel
tflite_2_9
tflite_2_14

PYTHONPATH=$LITERT_WHEEL python -B "$ROOT/.ci/faults/check_scripts.py" "$ROOT/src/catalogue/faults.toml" "$RUNNER" \
  "2.23.0=$RUNNER conformance" \
  "2.22.0=$RUNNER conformance --runtime=$(tflite_2_22)" \
  "2.17.1=$RUNNER conformance --runtime=$(tflite_2_17)" \
  "2.14.1=${ON_SID[*]} $RUNNER conformance --runtime=$TFLITE_2_14" \
  "2.9.0=$RUNNER conformance --runtime=$TFLITE_2_9" \
  "LiteRT 2.4.1=$RUNNER conformance --runtime=$LITERT_WHEEL/ai_edge_litert/libLiteRt.so" \
  "LiteRT 2.4.1=$RUNNER conformance --adapter=litert"
