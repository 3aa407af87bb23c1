#!/usr/bin/env bash
# `cargo install`, from a git URL and from the packaged crates, gives a binary that works outside the checkout
# with an empty cache. So does `pip install`.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$ROOT/target}

cargo package --locked --workspace --no-verify --allow-dirty --target-dir "$SCRATCH/packaging"
for package in "$SCRATCH"/packaging/package/*.crate; do tar -xzf "$package" -C "$SCRATCH"; done
cp testdata/add.zip "$SCRATCH"
cd "$SCRATCH"
cargo install --locked --debug --root from-git --git "file://$ROOT"
# The packaged runner asks a registry for the other three crates, so it is pointed to their packages.
patches=()
for crate in tflite-{model,exact,generate}; do
  patches+=(--config "patch.crates-io.$crate.path='$(echo "$SCRATCH/$crate"-*/)'")
done
(cd tflite-op-runner-*/ && cargo update --quiet --workspace "${patches[@]}")
cargo install --locked --debug --root from-package --path tflite-op-runner-*/ "${patches[@]}"

python3 -m venv from-pip
MATURIN_PEP517_ARGS=--profile=dev from-pip/bin/pip install --quiet --disable-pip-version-check "$ROOT"

for source in from-git from-package from-pip; do
  XDG_CACHE_HOME=$SCRATCH/$source/cache "$source/bin/runner" add.zip --format=pretty
  XDG_CACHE_HOME=$SCRATCH/$source/cache "$source/bin/runner" conformance --cases=8 --format=pretty | tail -n 1
done
for shell in bash zsh fish; do from-git/bin/runner completions $shell | grep zip_file_path >/dev/null; done
from-git/bin/runner completions bash | bash -n
