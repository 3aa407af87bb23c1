#!/usr/bin/env bash
# The HTML report works in headless Chromium. Name a folder to keep its pages and screenshots.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

make_scratch
folder=$(realpath "${1:-$SCRATCH}")
mkdir -p "$folder"
apt_install chromium fonts-dejavu-core gcc
python_tools playwright cmarkgfm
cd "$ROOT"
build_runner
python -B tests/reports/browser "$RUNNER" "$folder"
