#!/usr/bin/env bash
# A sample of ops on LiteRT's real GPU accelerator, over Mesa's software Vulkan.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch

# The accelerator finds no adapter in bookworm's own Mesa 22.
if ! dpkg --compare-versions "$(dpkg-query -W -f '${Version}' mesa-vulkan-drivers 2>/dev/null)" ge 25; then
  enable_backports
  apt_update
  apt_get install --no-install-recommends mesa-vulkan-drivers/bookworm-backports
fi
apt_install libvulkan1
# The expected faults are this driver's, so a real GPU must not be chosen.
VK_ICD_FILENAMES=$(dpkg -L mesa-vulkan-drivers | grep lvp_icd)
export VK_ICD_FILENAMES

litert_wheel
export LITERT=$LITERT_WHEEL/ai_edge_litert/libLiteRt.so

step "testdata on the GPU"
cargo test --locked --test runner -- --ignored accelerators::gpu_
cargo test --locked --test library -- --ignored the_gpu_

step "the catalogue's faults of the GPU"
runner=${CARGO_TARGET_DIR:-target}/debug/runner
"$runner" docs/faults.zip '--gtest_filter=*/_gpu_*' --accelerator=gpu --format=pretty >"$SCRATCH/faults.txt" || (($? == 1))
tail -n 1 "$SCRATCH/faults.txt" | grep -E '^FAILED: ([0-9]+) cases \(\1 failed\)' || die "a fault of docs/faults.md does not show"

step "the script of a bug report shows a fault of the GPU in Python"
python_tools numpy flatbuffers ml_dtypes
"$runner" docs/faults.zip '--gtest_filter=*/_gpu_pow_negative' --accelerator=gpu --save_failures="$SCRATCH/found.zip" >/dev/null || (($? == 1))
python -m zipfile -e "$SCRATCH/found.zip" "$SCRATCH"
PYTHONPATH=$LITERT_WHEEL python "$SCRATCH"/reports/*/repro.py >"$SCRATCH/script.txt" || (($? == 1))
grep '; expected ' "$SCRATCH/script.txt" || die "$(cat "$SCRATCH/script.txt")"

if have_shared "the corpus's neg.zip and space_to_depth.zip on the GPU"; then
  "$runner" "$SHARED/corpus/neg.zip" --accelerator=gpu --require_delegation --format=pretty
  status=0
  "$runner" "$SHARED/corpus/space_to_depth.zip" --accelerator=gpu --ignore_unsupported >/dev/null || status=$?
  ((status == 1)) || die "space_to_depth.zip exited $status on the GPU, not 1"
fi
