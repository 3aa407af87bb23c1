#!/usr/bin/env bash
# Usage: scripts/build-wheel.sh BUNDLES [MATURIN-OPTION...]
#
# Builds a wheel for this computer that also carries the runner of each bundle in the folder BUNDLES, such as dist.
# The wheel goes into BUNDLES/wheels. It needs `pip install maturin`.
set -euo pipefail

bundles=$(cd "${1:?name the folder of the bundles, such as dist}" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# maturin packs a folder of this name, and pip unpacks its `data` beside the folder that gets the binary.
data=tflite-op-runner.data
trap 'rm -rf "$data"' EXIT
for runner in "$bundles"/*/runner; do
  [[ -f $runner ]] || { echo "error: $bundles has no bundle; run android/build.sh first" >&2 && exit 2; }
  folder=$data/data/share/tflite-op-runner/$(basename "$(dirname "$runner")")
  mkdir -p "$folder"
  cp "$runner" "$folder"
done
maturin build --out "$bundles/wheels" "${@:2}"

# maturin says nothing when it passes the folder over.
for wheel in "$bundles"/wheels/*.whl; do
  grep -qa "share/tflite-op-runner/" "$wheel" || { echo "error: $wheel has no runner for devices" >&2 && exit 1; }
done
