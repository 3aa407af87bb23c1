#!/usr/bin/env bash
# The declaration in crates/model/src/schema agrees with the schema in LiteRT's wheel.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch
litert_wheel

schema=$LITERT_WHEEL/ai_edge_litert/schema_py_generated.py

python3 .ci/check_schema.py crates/model/src/schema "$schema"

step "a wrong slot is noticed"
cp -r crates/model/src/schema "$SCRATCH/wrong"
sed -i 's/0 keep_dims/1 keep_dims/' "$SCRATCH/wrong/options.rs"
if python3 .ci/check_schema.py "$SCRATCH/wrong" "$schema" >"$SCRATCH/report" 2>&1; then
  die "the check passes a declaration with a wrong slot"
fi
grep -q 'slot 1 keepDims' "$SCRATCH/report" || die "the check does not name the wrong slot"
