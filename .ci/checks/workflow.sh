#!/usr/bin/env bash
# The GitHub Actions workflows pass actionlint, which also runs shellcheck on their scripts.
# So does the manual's, and its job for GitLab fits GitLab's schema.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt_install shellcheck
command -v actionlint >/dev/null || conda_tools actionlint actionlint
step "actionlint"
cd "$ROOT"
actionlint .github/workflows/*.yml

step "the manual's jobs"
python_tools pyyaml check-jsonschema
.ci/ci_job.py github | actionlint -
.ci/ci_job.py gitlab | check-jsonschema --builtin-schema=vendor.gitlab-ci --default-filetype=yaml -
