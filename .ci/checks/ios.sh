#!/usr/bin/env bash
# A C program runs cases through the iOS entry point on this machine, and the framework builds for
# aarch64-apple-ios. There is no Apple SDK here: the Swift is not compiled, and nothing runs on iOS.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt_install gcc libc6-dev python3 llvm
make_scratch
cd "$ROOT"

step "linking a C program to the static library"
runtime=$(cargo run --locked --quiet -- runtime fetch)
# Default features, unlike the framework, so that the dependencies are those already built.
cargo rustc --locked -p tflite-op-runner --lib --crate-type staticlib --features ios
program=$SCRATCH/entry_point
cc -std=c99 -Wall -Wextra -Werror -pedantic -Iios/include ios/tests/entry_point.c \
  "${CARGO_TARGET_DIR:-target}/debug/libtflite_op_runner.a" "$runtime" -lm -Wl,--gc-sections -o "$program"

step "a green zip, a red one and bad arguments, in one process"
python3 ios/tests/make_red_zip.py testdata/add.zip "$SCRATCH/red.zip"
"$program" check testdata/add.zip "$SCRATCH/red.zip"
"$program" run testdata >/dev/null

step "a panic stops at the boundary"
cargo test --locked -p tflite-op-runner --lib --features ios ios:: | tee "$SCRATCH/tested"
grep -q ' [1-9][0-9]* passed' "$SCRATCH/tested" || die "no test of the boundary ran"

step "a resumed run gets past a case that kills the process"
# FLOOR_MOD of the smallest integer by -1 traps on x86-64.
if [[ $(uname -m) == x86_64 ]]; then
  resume=("$program" run edge-cases/edge_floor_mod.zip --builtin_known_bugs=false
    --results="$SCRATCH/resumed.jsonl" --resume)
  for _ in {1..20}; do
    ("${resume[@]}" >/dev/null) 2>/dev/null && status=0 || status=$?
    ((status > 128)) || break
  done
  ((status == 1)) || die "the resumed run ended with status $status"
  grep -q '"outcome":"crash"' "$SCRATCH/resumed.jsonl" || die "the resumed run names no crash"
fi

if have_shared "the corpus through the entry point"; then
  for kernels in builtin xnnpack; do
    step "the corpus through the entry point, on the $kernels kernels"
    "$program" run "$SHARED/corpus" --kernels=$kernels >"$SCRATCH/corpus.jsonl" 2>/dev/null || (($? == 1))
    python3 .ci/check_outcomes.py "$SCRATCH/corpus.jsonl" "$SHARED/expected/$kernels.tsv" strict
  done
fi

step "the framework, for aarch64-apple-ios"
cross_toolchain aarch64-apple-ios
framework=$(ios/build.sh --profile=dev --output="$SCRATCH" aarch64-apple-ios)
archive=$(
  python3 - "$framework" <<'EOF'
import pathlib, plistlib, sys

framework = pathlib.Path(sys.argv[1])
[entry] = plistlib.loads((framework / "Info.plist").read_bytes())["AvailableLibraries"]
folder = framework / entry["LibraryIdentifier"]
assert (folder / entry["HeadersPath"] / "module.modulemap").is_file()
print(folder / entry["LibraryPath"])
EOF
)
# Debian's LLVM cannot read the bitcode that Rust's own objects also carry.
llvm-nm --no-llvm-bc --arch=arm64 "$archive" >"$SCRATCH/symbols" 2>/dev/null
for symbol in 'T _tflite_op_runner_run' 'U _TfLiteInterpreterInvoke'; do
  grep -q " $symbol\$" "$SCRATCH/symbols" || die "the iOS library lacks the symbol '$symbol'"
done
