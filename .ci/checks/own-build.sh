#!/usr/bin/env bash
# A user's own build calls itself by the default library's version, and still inherits none of its excuses.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
build_runner
make_scratch
litert_wheel
python_tools flatbuffers numpy

healthy=$("$RUNNER" runtime fetch)
cc -shared -fPIC -o "$SCRATCH/libbroken.so" "$ROOT/tests/test_delegate/broken_build.c" \
  -Wl,--no-as-needed "$healthy" -Wl,-rpath,"$(dirname "$healthy")"
PYTHONPATH=$LITERT_WHEEL "$ROOT/.ci/check_own_build.py" "$RUNNER" "$SCRATCH/libbroken.so"
