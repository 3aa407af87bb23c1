#!/usr/bin/env bash
# Each stock release of the catalogue is green in at most 100 lines, and names its known faults. Releases that
# the catalogue has never seen have at most 10 red causes.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch
tflite_2_9
litert_wheel

# expect_green LIBRARY [LOADER...]
expect_green() {
  step "$1"
  "${@:2}" "$RUNNER" conformance --runtime="$1" --format=pretty >"$SCRATCH/summary.txt" || die "$(cat "$SCRATCH/summary.txt")"
  grep 'known faults' "$SCRATCH/summary.txt"
  (($(wc -l <"$SCRATCH/summary.txt") <= 100)) || die "its summary has over 100 lines"
}

# expect_few_causes PACKAGE LIBRARY
expect_few_causes() {
  step "$1"
  python_package "$1"
  "$RUNNER" conformance --runtime="$PYTHON_PACKAGE/$2" --format=jsonl >"$SCRATCH/results.jsonl" || (($? == 1))
  "$ROOT/.ci/check_conformance.py" few-causes "$SCRATCH/results.jsonl"
}

expect_green "$TFLITE_2_9"
expect_green "$(tflite_2_17)"
expect_green "$(tflite_2_22)"
expect_green "$LITERT_WHEEL/ai_edge_litert/libLiteRt.so"
tflite_2_14
expect_green "$TFLITE_2_14" "${ON_SID[@]}"

step "the drawn cases find a crash of 2.17.1 by themselves"
"$RUNNER" conformance --ops=SELECT_V2 --runtime="$(tflite_2_17)" --builtin_known_bugs=false --format=pretty >"$SCRATCH/summary.txt" || (($? == 1))
grep '^CRASH .*SELECT_V2.*at least 6 axes' "$SCRATCH/summary.txt" || die "$(cat "$SCRATCH/summary.txt")"

expect_few_causes litert-lm-api==0.13.1 litert_lm/liblitert-lm.so
expect_few_causes ai-edge-litert==2.3.0 ai_edge_litert/libLiteRt.so
