#!/usr/bin/env bash
# TFLite 2.9, which has no signature API. The library is the one in Google's tfjs-tflite-node.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
export TFLITE_2_9=$CI_CACHE/tflite-2.9/libtensorflowlite_c.so
if [[ ! -f $TFLITE_2_9 ]]; then
  command -v npm >/dev/null || apt_install npm
  make_scratch
  npm pack --silent --pack-destination "$SCRATCH" tfjs-tflite-node@0.0.2 >&2
  tar -xzf "$SCRATCH"/*.tgz -C "$SCRATCH"
  install -D "$SCRATCH/package/cc_deps/linux_amd64/libtensorflowlite_c.so" "$TFLITE_2_9"
fi
cargo test --locked --tests -- --ignored tflite_2_9
