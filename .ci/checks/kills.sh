#!/usr/bin/env bash
# A hundred runs with workers killed at random, in which no case is lost or reported twice.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
export CORPUS=$ROOT/testdata
if have_shared "killing workers on the corpus; testdata stands in for it"; then CORPUS=$SHARED/corpus; fi
for workers in fork exec; do
  RUNNER_WORKERS=$workers cargo test --locked --release --test runner -- --ignored --nocapture a_hundred_runs
done
