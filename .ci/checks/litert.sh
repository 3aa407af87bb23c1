#!/usr/bin/env bash
# LiteRT's own libLiteRt.so: an op that it lacks, and its NPU path, with Intel's plug-in computing on the CPU.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
litert_wheel

wheels=$CI_CACHE/litert-npu
if [[ ! -d $wheels ]]; then
  # Without their dependencies, so that nothing sends telemetry.
  pip install --quiet --no-deps --upgrade --target "$wheels.partial" ai-edge-litert==2.3.0 openvino==2026.3.1
  mv -T "$wheels.partial" "$wheels"
fi

LITERT=$LITERT_WHEEL/ai_edge_litert/libLiteRt.so NPU_LITERT=$wheels/ai_edge_litert/libLiteRt.so \
  NPU_PLUGINS=$wheels/ai_edge_litert/vendors/intel_openvino LD_LIBRARY_PATH=$wheels/openvino/libs cargo test --locked --tests -- --ignored on_litert_
