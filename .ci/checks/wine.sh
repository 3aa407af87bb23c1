#!/usr/bin/env bash
# Under Wine, the Windows build runs testdata on the default Windows library, and survives a crash and a hang.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"
make_scratch
apt_install wine wine64 gcc-mingw-w64-x86-64-win32
cross_toolchain x86_64-pc-windows-gnu
cargo build --locked --target x86_64-pc-windows-gnu
cp "${CARGO_TARGET_DIR:-target}/x86_64-pc-windows-gnu/debug/runner.exe" "$SCRATCH"
library=$(cargo run --locked -- runtime fetch --platform=windows-x86_64 --output="$SCRATCH")

cd "$SCRATCH"
export WINEPREFIX=$CI_CACHE/wine WINEDEBUG=-all
on_windows() { wine runner.exe "$@" --runtime="${library##*/}"; }

# Rust needs one function from this library, which Debian's Wine does not have yet.
x86_64-w64-mingw32-gcc -shared "$ROOT/.ci/rigs/wine/bcryptprimitives.c" -o bcryptprimitives.dll -ladvapi32

step "testdata"
cp -r "$ROOT/testdata" .
on_windows testdata --format=pretty

for outcome in crash timeout; do
  step "a $outcome in each of three cases"
  x86_64-w64-mingw32-gcc -shared -DHANGS="$([[ $outcome == timeout ]] && echo 1 || echo 0)" \
    "$ROOT/.ci/rigs/wine/faulty_delegate.c" -o $outcome.dll
  on_windows conformance --ops=NEG --types=float32 --cases=3 --external_delegate_path=$outcome.dll --timeout=3 \
    --shrink_time=0s --format=jsonl >results.jsonl || (($? == 1))
  (($(grep '"event":"case"' results.jsonl | grep -c "\"outcome\":\"$outcome\"") == 3)) ||
    die "expected a $outcome in each of three cases, and got: $(cat results.jsonl)"
done
