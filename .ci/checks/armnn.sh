#!/usr/bin/env bash
# On Arm NN's real delegate, the causes are few, and its known faults are among them with their true triggers.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch

"$ROOT/.ci/rigs/with-armnn.sh" "$RUNNER" conformance --format=jsonl >"$SCRATCH/results.jsonl" || (($? == 1))
"$ROOT/.ci/check_conformance.py" armnn "$SCRATCH/results.jsonl"
