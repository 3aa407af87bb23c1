#!/usr/bin/env bash
# LiteRT's own libLiteRt.so: an op that it lacks, and Intel's NPU compiler, which fails on a machine with no NPU.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch
litert_wheel

wheels=$CI_CACHE/litert-npu
if [[ ! -d $wheels ]]; then
  # Without their dependencies, so that nothing sends telemetry.
  pip install --quiet --no-deps --upgrade --target "$wheels.partial" ai-edge-litert==2.3.0 openvino==2026.3.1
  mv -T "$wheels.partial" "$wheels"
fi
cp "$wheels"/ai_edge_litert/vendors/intel_openvino/*/*.so "$SCRATCH"

LITERT=$LITERT_WHEEL/ai_edge_litert/libLiteRt.so NPU_LITERT=$wheels/ai_edge_litert/libLiteRt.so NPU_PLUGINS=$SCRATCH \
  LD_LIBRARY_PATH=$wheels/openvino/libs cargo test --locked --tests -- --ignored on_litert_
