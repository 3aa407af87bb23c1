#!/usr/bin/env bash
# Takes TRANSPOSE_CONV out of the source in the working folder, so that docs/adding-an-op.md can add it again.
set -euo pipefail

sed -i 's/ 67 TransposeConv TRANSPOSE_CONV,//' crates/model/src/schema/ops.rs
sed -i '/ TransposeConvOptions {/,/}/d' crates/model/src/schema/options.rs
sed -i '/ TransposeConv => /d' crates/model/src/operands/table.rs crates/{exact,generate}/src/ops/mod.rs
sed -i '/^pub const TRANSPOSE_CONV/,/^}/d' crates/exact/src/ops/convolution.rs
sed -i '/^pub fn transpose_conv/,/^}/d' crates/generate/src/ops/convolution.rs
sed -i '/ TransposeConv => {/,/^ \{12\}}/d' crates/generate/src/version.rs
