#!/usr/bin/env bash
# The default run executes most lines of the real kernels.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch

"$ROOT/.ci/rigs/kernel-coverage/run.sh" "$RUNNER" conformance | tee "$SCRATCH/lines.txt"
"$ROOT/.ci/check_conformance.py" kernel-lines "$SCRATCH/lines.txt"
