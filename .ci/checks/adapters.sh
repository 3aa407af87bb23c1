#!/usr/bin/env bash
# The tests of `--adapter`, which need Python. Arguments pick tests by name.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
python_tools numpy flatbuffers
litert_wheel

PYTHONPATH=$LITERT_WHEEL cargo test --locked --test platforms -- --ignored "${@:-adapters::}"
