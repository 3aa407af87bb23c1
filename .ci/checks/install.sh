#!/usr/bin/env bash
# `cargo install`, from a git URL and from the packaged crate, gives a binary that works outside the checkout
# with an empty cache.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}

cargo package --locked --no-verify --allow-dirty --target-dir "$SCRATCH/packaging"
tar -xzf "$SCRATCH"/packaging/package/*.crate -C "$SCRATCH"
cp testdata/add.zip "$SCRATCH"
cd "$SCRATCH"
cargo install --locked --debug --root from-git --git "file://$ROOT"
cargo install --locked --debug --root from-package --path tflite-op-runner-*/

for source in from-git from-package; do
  XDG_CACHE_HOME=$SCRATCH/$source/cache "$source/bin/runner" add.zip --format=pretty
  XDG_CACHE_HOME=$SCRATCH/$source/cache "$source/bin/runner" conformance --cases=8 --format=pretty | tail -n 1
done
for shell in bash zsh fish; do from-git/bin/runner completions $shell | grep zip_file_path >/dev/null; done
from-git/bin/runner completions bash | bash -n
