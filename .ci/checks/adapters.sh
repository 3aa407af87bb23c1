#!/usr/bin/env bash
# The tests of `--adapter` and of the scripts in bug reports, which need Python. Arguments pick tests by name.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
python_tools numpy flatbuffers ml_dtypes
litert_wheel

(($#)) || set -- adapters:: bug_reports::
PYTHONPATH=$LITERT_WHEEL cargo test --locked --test platforms -- --ignored "$@"
