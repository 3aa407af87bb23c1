#!/usr/bin/env bash
# TFLite 2.9, which has no signature API.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch
tflite_2_9
cargo test --locked --tests -- --ignored tflite_2_9
