#!/usr/bin/env bash
# Formatting, lints and types, for Rust, Python and shell.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
apt_install shellcheck
python_tools ruff mypy numpy pytest types-PyYAML

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets -- -D warnings

.ci/faults/tables.py --check
.ci/check_manual.py

mapfile -t python < <(git ls-files '*.py')
mapfile -t python_source < <(git ls-files '*.py' ':!generator/' ':!tests/')
ruff check "${python[@]}"
ruff format --check "${python[@]}"
mypy --strict --ignore-missing-imports "${python_source[@]}"
(cd generator && mypy generate_examples && python -m pytest -q)

mapfile -t scripts < <(git grep -lI -E '^#!.*\b(ba)?sh$|^# shellcheck shell=' -- ':!*.rs' ':!*.md')
shellcheck --external-sources "${scripts[@]}"
