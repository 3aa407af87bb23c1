#!/usr/bin/env bash
# Usage: conformance.sh [FIRST_SEED [LAST_SEED]]
#
# The generated cases are green on each kernel set, few of them could not have failed, and they reach
# nearly every op version.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch

for seed in $(seq "${1:-1}" "${2:-${1:-1}}"); do
  for kernels in $CI_KERNELS; do
    step "seed $seed on the $kernels kernels"
    "$RUNNER" conformance --seed="$seed" --kernels="$kernels" --format=pretty --results="$SCRATCH/results.jsonl" |
      grep -v '^ok ' || die "seed $seed is red on the $kernels kernels"
    "$ROOT/.ci/check_conformance.py" could-fail "$SCRATCH/results.jsonl"
  done
done

step "the hardest values replay from a zip"
hardest=(conformance '--gtest_filter=*values_extremes*:*values_infinity*:*values_nan*:*values_ties*')
"$RUNNER" "${hardest[@]}" --output="$SCRATCH/hardest.zip"
"$RUNNER" "$SCRATCH/hardest.zip" --format=pretty | grep -v '^ok '

"$RUNNER" coverage conformance | tail -n 1 | tee "$SCRATCH/coverage.txt"
"$ROOT/.ci/check_conformance.py" coverage "$SCRATCH/coverage.txt"

step "the kinds of op that the converter wrote"
suites=("$ROOT/testdata")
if have_shared "the corpus's kinds of op"; then suites+=("$SHARED/corpus"); fi
"$ROOT/.ci/check_kinds.py" "$RUNNER" "${suites[@]}"
