#!/usr/bin/env bash
# The crate and its tests compile for Apple-silicon macOS and for Windows. The tests then run here,
# as nearly as they would on a Mac.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)
cross_toolchain "${targets[@]}"
cd "$ROOT"
for target in "${targets[@]}"; do
  step "checking $target"
  cargo check --locked --all-targets --target "$target"
done

step "cargo test, with workers started by exec and a temporary folder behind a link"
make_scratch
mkdir "$SCRATCH/private"
ln -s private "$SCRATCH/tmp"
RUNNER_WORKERS=exec TMPDIR=$SCRATCH/tmp/ cargo test --locked --no-fail-fast
