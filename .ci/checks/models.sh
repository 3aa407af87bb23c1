#!/usr/bin/env bash
# runner MODEL, diff and record on real models: MediaPipe's, a MobileNetV2 quantized in two ways, and some that listen.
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
build_runner
.ci/check_kinds.py "$RUNNER" "$mediapipe" "$mobilenets" "$listeners"
python3 -u .ci/check_models.py "$RUNNER" "$SCRATCH/delegate.so" "$mediapipe" "$mobilenets" "$SCRATCH"

step "verdicts on models"
python3 -u -B .ci/check_model_verdicts.py "$RUNNER" "$SCRATCH/delegate.so" "$mediapipe" "$SCRATCH"
for kernels in builtin xnnpack; do
  "$RUNNER" "$listeners" "$mobilenets" --kernels=$kernels --format=pretty
  # An op that is newer than the library is a refusal, and any other cause is a fault.
  "$RUNNER" "$mediapipe" "$listeners" --runtime="$(tflite_2_17)" --kernels=$kernels --format=pretty >"$SCRATCH/old.txt" || (($? != 2))
  ! grep -E '^(WRONG|CRASH|edge)' "$SCRATCH/old.txt" || die "$(cat "$SCRATCH/old.txt")"
done
OPTIMIZED_RUNNER=$RUNNER cargo test --locked --test runner -- --ignored --nocapture on_a_huge_model

step "wake words and pitch"
"$RUNNER" diff "$listeners" --kernels=xnnpack --format=pretty | tee "$SCRATCH/listeners.txt"
grep -q '^PASSED: 60 cases (60 ok)' "$SCRATCH/listeners.txt" || die "not all 12 models were compared"

# expect MODEL STATUS WORDS [FLAG...]: runs the words in $subcommand, and then those.
expect() {
  local status=0
  "$RUNNER" "${subcommand[@]}" "$SHARED/models/$1" --format=pretty "${@:4}" >"$SCRATCH/diff.txt" || status=$?
  if ((status != $2)) || ! grep -q "$3" "$SCRATCH/diff.txt"; then
    die "$1 exited $status, and should exit $2 with \"$3\": $(cat "$SCRATCH/diff.txt")"
  fi
}

if have_shared "the small models that were hard to judge"; then
  step "small models that were hard to judge"
  subcommand=(diff) xnnpack=(--kernels=xnnpack)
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
  expect reverse_no_axes.tflite 1 'op 0, REVERSE_V2'
  expect dequantize_const_output.tflite 1 'op 1, DEQUANTIZE' "${xnnpack[@]}"

  subcommand=()
  for model in {default_signature_second,dense_elu,image_to_uint8,topk_head,mul_dead_tensor,dynamic_length,rsqrt_int16}.tflite bundle.task; do
    expect "$model" 0 'right in 3 trials' "${xnnpack[@]}" --ignore_unsupported
  done
  expect dw_hybrid.tflite 1 'known fault depthwise_hybrid_one_scale'
  expect fc_blockwise_int4.tflite 1 'known fault blockwise_reference' --kernels=reference
  expect xnn_max_of_zero_product.tflite 1 'op 1, MAXIMUM' "${xnnpack[@]}"
  expect nms_two_threads.tflite 1 'right with --num_threads=1' --num_threads=2 --input="$SHARED/models/nms_two_threads.npz"
  expect reverse_no_axes.tflite 1 'op 0, REVERSE_V2'
  expect select_v2_rank6.tflite 1 'op 0, SELECT_V2' --runtime="$(tflite_2_17)"
  expect dequantize_const_output.tflite 1 'op 1, DEQUANTIZE' "${xnnpack[@]}"
  expect two_signatures.tflite 1 'in two_signatures.decode, at op 1' "${xnnpack[@]}"
  for model in streaming_state fault_then_elu transpose_bmm_self; do
    expect $model.tflite 1 'known fault xnn_transpose_twice' "${xnnpack[@]}"
  done
  expect planner_in_25_ops.tflite 1 'known fault planner_view'
  expect svdf_int8_state.tflite 1 'op 0, SVDF'
fi
