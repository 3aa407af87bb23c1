#!/usr/bin/env bash
# TFLite Micro on an emulated Cortex-M4 and Cortex-M55: crashes, hangs, bad cables, and the corpus.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch

.ci/rigs/micro-tools.sh cargo test --locked --test platforms -- --ignored micro::

have_shared "the corpus on a microcontroller" || exit 0
for board in m4 m55; do
  step "the corpus on the $board"
  .ci/rigs/micro-tools.sh cargo run --locked -- "$SHARED/corpus" --micro_command="micro/qemu.sh --board=$board" \
    --jobs=2 --format=jsonl >"$SCRATCH/results.jsonl" || (($? == 1))
  .ci/check_micro.py "$SCRATCH/results.jsonl" "$SHARED/expected/micro-2020.tsv"
done
