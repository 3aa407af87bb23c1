#!/usr/bin/env bash
# The shared data gets the outcomes that an independent driver gave it.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
have_shared "the corpus, judge.zip, positional.zip and large.zip" || exit 0
cd "$ROOT"
make_scratch
CI_PROFILE=dev build_runner

# expect_outcomes TABLE COLUMN ARGUMENT...: these suites hold red cases, so the run must exit 1.
expect_outcomes() {
  local status=0
  "$RUNNER" "${@:3}" --format=jsonl >"$SCRATCH/results.jsonl" || status=$?
  ((status == 1)) || die "runner ${*:3} exited $status, not 1"
  .ci/check_outcomes.py "$SCRATCH/results.jsonl" "$1" "$2"
}

for kernels in builtin reference xnnpack; do
  for mode in strict upstream; do
    expect_outcomes "$SHARED/expected/$kernels.tsv" $mode "$SHARED/corpus" --kernels=$kernels --compare=$mode
  done
done

# The exact evaluator passes whatever the builtin kernels pass, and the faults that they fail.
"$RUNNER" "$SHARED/corpus" --kernels=exact --format=jsonl >"$SCRATCH/exact.jsonl" || (($? == 1))
.ci/check_outcomes.py "$SCRATCH/exact.jsonl" "$SHARED/expected/builtin.tsv" strict
"$RUNNER" "$SHARED/faults/faults.zip" "$SHARED/positional.zip" --kernels=exact --builtin_known_bugs=false --format=pretty

# expect_blame MODEL SIDE: XNNPACK and the reference kernels differ on MODEL, and SIDE is the wrong one.
expect_blame() {
  "$RUNNER" diff "$SHARED/models/$1.tflite" --kernels=xnnpack --trials=1 --format=jsonl >"$SCRATCH/diff.jsonl" || true
  grep -q "\"wrong_side\":\"$2\"" "$SCRATCH/diff.jsonl" || die "diff does not blame the $2 side for $1"
}
expect_blame fc_blockwise_int4 baseline
expect_blame transpose_bmm_self tested

# The first word of each name is its outcome on x86-64.
{
  printf 'suite\tcase\toutcome\n'
  "$RUNNER" "$SHARED/judge.zip" --gtest_list_tests | sed -n 's|^  RunZipTests/_\(\([a-z]*\).*\)|judge\t\1\t\2|p'
} >"$SCRATCH/judge.tsv"
expect_outcomes "$SCRATCH/judge.tsv" outcome "$SHARED/judge.zip" --timeout=2

"$RUNNER" "$SHARED/positional.zip" "$SHARED/large.zip" --builtin_known_bugs=false --format=pretty
