#!/usr/bin/env bash
# The shared data gets the outcomes that an independent driver gave it.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
have_shared "the corpus, judge.zip, positional.zip and large.zip" || exit 0
cd "$ROOT"
make_scratch
cargo build --locked
runner=${CARGO_TARGET_DIR:-target}/debug/runner

# expect_outcomes TABLE COLUMN ARGUMENT...: these suites hold red cases, so the run must exit 1.
expect_outcomes() {
  local status=0
  "$runner" "${@:3}" --format=jsonl >"$SCRATCH/results.jsonl" || status=$?
  ((status == 1)) || die "runner ${*:3} exited $status, not 1"
  .ci/check_outcomes.py "$SCRATCH/results.jsonl" "$1" "$2"
}

for kernels in builtin reference xnnpack; do
  for mode in strict upstream; do
    expect_outcomes "$SHARED/expected/$kernels.tsv" $mode "$SHARED/corpus" --kernels=$kernels --compare=$mode
  done
done

# The first word of each name is its outcome on x86-64.
{
  printf 'suite\tcase\toutcome\n'
  "$runner" "$SHARED/judge.zip" --gtest_list_tests | sed -n 's|^  RunZipTests/_\(\([a-z]*\).*\)|judge\t\1\t\2|p'
} >"$SCRATCH/judge.tsv"
expect_outcomes "$SCRATCH/judge.tsv" outcome "$SHARED/judge.zip" --timeout=2

"$runner" "$SHARED/positional.zip" "$SHARED/large.zip" --builtin_known_bugs=false --format=pretty
