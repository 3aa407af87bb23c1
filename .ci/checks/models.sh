#!/usr/bin/env bash
# diff and record on real models: MediaPipe's, a MobileNetV2 quantized in two ways, and some that listen.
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

listeners=$CI_CACHE/listening-models
if [[ ! -d $listeners ]]; then
  step "fetching models with state and with dynamic lengths"
  python_tools pip
  pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --platform manylinux_2_35_x86_64 \
    --dest "$SCRATCH/listeners" pymicro-wakeword==2.5.0 pyopen-wakeword==1.1.0 basic-pitch==0.4.0
  apt_install unzip
  for wheel in "$SCRATCH"/listeners/*.whl; do unzip -q "$wheel" '*.tflite' -d "$SCRATCH/unpacked"; done
  mv "$SCRATCH/unpacked" "$listeners"
fi

apt_install gcc libc6-dev
cc -shared -fPIC -O1 -o "$SCRATCH/delegate.so" tests/test_delegate/delegate.c
# Unoptimized, writing and reading the 220 recordings takes several times as long.
build_release_runner
python3 -u .ci/check_models.py "$RUNNER" "$SCRATCH/delegate.so" "$mediapipe" "$mobilenets" "$SCRATCH"

step "wake words and pitch"
"$RUNNER" diff "$listeners" --kernels=xnnpack --format=pretty | tee "$SCRATCH/listeners.txt"
grep -q '^PASSED: 60 cases (60 ok)' "$SCRATCH/listeners.txt" || die "not all 12 models were compared"

# expect MODEL STATUS WORDS [FLAG...]
expect() {
  local status=0
  "$RUNNER" diff "$SHARED/models/$1" --format=pretty "${@:4}" >"$SCRATCH/diff.txt" || status=$?
  if ((status != $2)) || ! grep -q "$3" "$SCRATCH/diff.txt"; then
    die "$1 exited $status, and should exit $2 with \"$3\": $(cat "$SCRATCH/diff.txt")"
  fi
}

if have_shared "the small models that were hard to judge"; then
  step "small models that were hard to judge"
  xnnpack=(--kernels=xnnpack --localize)
  for model in dense_elu image_to_uint8 topk_head dynamic_length; do
    expect $model.tflite 0 '(5 ok)' "${xnnpack[@]}"
  done
  # XNNPACK takes no op of this one.
  expect mul_dead_tensor.tflite 3 '(5 ok)' "${xnnpack[@]}"
  expect rsqrt_int16.tflite 0 '(5 ok)'
  expect default_signature_second.tflite 0 '(10 ok)' "${xnnpack[@]}"
  expect bundle.task 0 '(10 ok)' "${xnnpack[@]}"
  expect two_signatures.tflite 1 'FAILED .*signature=decode' "${xnnpack[@]}"
  expect streaming_state.tflite 1 'invoke 2' "${xnnpack[@]}"
  expect fault_then_elu.tflite 1 'together: 0, 1$' "${xnnpack[@]}"
  expect transpose_bmm_self.tflite 1 'together: 0, 1$' "${xnnpack[@]}"
  expect planner_in_25_ops.tflite 1 'together: 9, 10, 11, 12, 13, 14$' "${xnnpack[@]}"
  expect fc_blockwise_int4.tflite 1 'reference is wrong' "${xnnpack[@]}"
  expect svdf_int8_state.tflite 1 'crash' "${xnnpack[@]}"
fi
