#!/usr/bin/env bash
# diff and record on real models: MediaPipe's, and a MobileNetV2 quantized in two ways.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch

mediapipe=$CI_CACHE/mediapipe-0.10.14
if [[ ! -d $mediapipe ]]; then
  step "fetching MediaPipe's models"
  python_tools pip
  pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --python-version 3.11 \
    --platform manylinux2014_x86_64 --dest "$SCRATCH" mediapipe==0.10.14
  python3 -m zipfile --extract "$SCRATCH"/mediapipe-*.whl "$SCRATCH/wheel"
  mv "$SCRATCH/wheel/mediapipe/modules" "$mediapipe"
fi

mobilenets=$CI_CACHE/mobilenets-$(cksum <.ci/rigs/mobilenet.py | cut -d' ' -f1)
if [[ ! -d $mobilenets ]]; then
  generator_tool
  step "converting MobileNetV2"
  mkdir "$SCRATCH/mobilenets"
  "${GENERATOR%/*}/python" .ci/rigs/mobilenet.py "$SCRATCH/mobilenets" >"$SCRATCH/log" 2>&1 ||
    die "$(tail "$SCRATCH/log")"
  mv "$SCRATCH/mobilenets" "$mobilenets"
fi

apt_install gcc libc6-dev
cc -shared -fPIC -O1 -o "$SCRATCH/delegate.so" tests/delegate/delegate.c
# Unoptimized, writing and reading the 220 recordings takes several times as long.
cargo build --release --locked
python3 -u .ci/check_models.py "${CARGO_TARGET_DIR:-target}/release/runner" "$SCRATCH/delegate.so" \
  "$mediapipe" "$mobilenets" "$SCRATCH"
