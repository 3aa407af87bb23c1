#!/usr/bin/env bash
# The tflitec backend builds without Bazel, passes testdata, and agrees with the default backend on every
# corpus case that it supports.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt_install python3 libclang-dev pkg-config libssl-dev libcurl4-openssl-dev
make_scratch
cd "$ROOT"

step "building with the tflitec feature"
eval "$(scripts/prepare-tflitec.sh)"
built=${CARGO_TARGET_DIR:-$ROOT/target}/debug/runner
# Cargo keeps both builds, and puts whichever was last asked for at this path.
trap 'rm -rf "$SCRATCH" "$built"; cargo build --locked --quiet' EXIT
cargo test --locked --features tflitec --test platforms linked::

if have_shared "the corpus on the tflitec backend"; then
  step "the corpus on both backends"
  for backend in dynamic tflitec; do
    "$built" --backend=$backend --format=jsonl "$SHARED/corpus" >"$SCRATCH/$backend.jsonl" || (($? == 1))
  done
  python3 tests/linked/agree.py "$SCRATCH"/{dynamic,tflitec}.jsonl
fi
