#!/usr/bin/env bash
# The crate compiles for Apple-silicon macOS and for Windows. Nothing is linked or run.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

targets=(aarch64-apple-darwin x86_64-pc-windows-msvc)
cross_toolchain "${targets[@]}"
cd "$ROOT"
for target in "${targets[@]}"; do
  step "checking $target"
  cargo check --locked --target "$target"
done
