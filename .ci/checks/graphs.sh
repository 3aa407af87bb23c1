#!/usr/bin/env bash
# The default run catches each bug of the delegate that fuses ops, and graphs notice an error of 1% in any one op.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
apt_install gcc unzip
build_runner
make_scratch
cd "$SCRATCH"
for name in fusing delegate; do cc -shared -fPIC -O2 -o $name.so "$ROOT/tests/test_delegate/$name.c" -lm; done

step "the healthy delegate"
healthy=(--external_delegate_path=./fusing.so --format=pretty)
"$RUNNER" conformance "${healthy[@]}" | grep -v '^ok '

for bug in tail padding precision stale overrun inner fusion; do
  step "the planted bug '$bug'"
  faulty=("${healthy[@]}" "--external_delegate_options=bug:$bug")
  "$RUNNER" conformance "${faulty[@]}" --save_failures=$bug.zip >run.txt && die "the default run is green"
  grep -E ': \w+ in [0-9,]+ cases?' run.txt
  "$RUNNER" $bug.zip "${faulty[@]}" >/dev/null && die "the saved cases pass"
  "$RUNNER" $bug.zip "${healthy[@]}" >/dev/null || die "the saved cases fail without the bug"
  "$ROOT/.ci/check_conformance.py" small <(unzip -l $bug.zip)
done

step "an error of 1% in one op"
# The tempting graphs multiply by 0 and subtract a value from itself, so they hide errors by design.
for nth in 0 1 2 3 5 8; do
  "$RUNNER" conformance --ops=graphs '--gtest_filter=-*tempting*' --types=float32 --seed=$((nth + 1)) --shrink_time=0s --format=jsonl \
    --external_delegate_path=./delegate.so "--external_delegate_options=fault:scaled;by:0.01;nth:$nth" || (($? == 1))
done >scaled.jsonl
"$ROOT/.ci/check_conformance.py" noticed scaled.jsonl
