#!/usr/bin/env bash
# The GitHub Actions workflows pass actionlint, which also runs shellcheck on their scripts.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt_install shellcheck
command -v actionlint >/dev/null || conda_tools actionlint actionlint
step "actionlint"
cd "$ROOT"
actionlint .github/workflows/*.yml
