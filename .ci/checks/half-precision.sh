#!/usr/bin/env bash
# Under --precision=fp16, a delegate that adds up in 16 bits is green, and an error of 1% is caught in nearly every op.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch
cd "$SCRATCH"
for name in fusing delegate; do cc -shared -fPIC -O1 -o $name.so "$ROOT/tests/test_delegate/$name.c"; done
half=("$RUNNER" conformance --types=float32 --precision=fp16 --jobs=2 --shrink_time=0)

for seed in {1..20}; do
  "${half[@]}" --seed="$seed" --external_delegate_path=./fusing.so --external_delegate_options=floats:half --format=pretty >summary.txt ||
    die "$(cat summary.txt)"
done
"${half[@]}" --external_delegate_path=./delegate.so --external_delegate_options='fault:scaled;by:0.01' --format=jsonl >results.jsonl || (($? == 1))
"$ROOT/.ci/check_conformance.py" every-op results.jsonl
