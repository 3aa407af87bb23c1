#!/usr/bin/env bash
# The default run catches planted kernel bugs, and three seeds find the real faults that users have reported.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch

step "planted bugs"
python3 "$ROOT/.ci/mutants/mutants.py" "$RUNNER" "$("$RUNNER" runtime fetch)" conformance '--ops={op}' --shrink_time=0s | tee "$SCRATCH/mutants.txt"
"$ROOT/.ci/check_conformance.py" mutants "$SCRATCH/mutants.txt"

step "real faults, with the built-in known bugs off"
ops=ADD,AVERAGE_POOL_2D,COS,EXP,FULLY_CONNECTED,LOCAL_RESPONSE_NORMALIZATION,MEAN,RESIZE_BILINEAR,SIN,SQRT,SUM
for kernels in builtin reference xnnpack; do
  for seed in 1 2 3; do
    "$RUNNER" conformance --ops=$ops --seed=$seed --kernels=$kernels --builtin_known_bugs=false --shrink_time=0s \
      --format=jsonl || (($? == 1))
  done
done >"$SCRATCH/faults.jsonl"
"$ROOT/.ci/check_conformance.py" faults "$SCRATCH/faults.jsonl"
