#!/usr/bin/env bash
# The library: its tests with every feature that users have, its examples green and red, and its docs.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

cd "$ROOT"
make_scratch
# One set of features throughout, so that the crate is built once.
build=(--quiet --locked --features 'ndarray,libtest')
harness=("${build[@]}" --example harness)

# expect green|red REGEX COMMAND...: the command ends so, and prints a line that matches.
expect() {
  local ended=green
  "${@:3}" >"$SCRATCH/output" 2>&1 || ended=red
  [[ $ended == "$1" ]] && grep -qE -- "$2" "$SCRATCH/output" && return
  cat "$SCRATCH/output" >&2
  die "${*:3} was $ended; expected $1, with a line like: $2"
}

step "the tests and doctests"
cargo test "${build[@]}" --test library
cargo test "${build[@]}" --doc

step "the examples pass, and fail when they should"
example=(cargo run "${build[@]}" --example)
expect green '^PASSED: ([0-9]+) cases \(\1 ok\)' "${example[@]}" pure_rust
expect red 'FAILED  sin_.* mismatch' "${example[@]}" pure_rust -- wrong
expect red '^FAILED: [0-9]+ cases \([0-9]+ ok, [0-9]+ failed\)' "${example[@]}" pure_rust -- crash
expect green '^PASSED' "${example[@]}" custom_comparison
expect red 'dB, under 200 dB' "${example[@]}" custom_comparison -- 200

step "each case is a test to cargo test"
expect green '^neg::neg_.*: test$' cargo test "${harness[@]}" -- --list
cases=$(grep -c ': test$' "$SCRATCH/output")
one=$(grep -m1 ': test$' "$SCRATCH/output")
expect green " $cases passed; 0 failed" cargo test "${harness[@]}"
expect green " 1 passed; .* $((cases - 1)) filtered out" cargo test "${harness[@]}" -- --exact "${one%: test}"
expect red "FAILED. $cases passed; [1-9]" env MORE_CASES=testdata/relu.zip cargo test "${harness[@]}"

step "and to cargo nextest"
cargo nextest --version >/dev/null 2>&1 || conda_tools nextest cargo-nextest
nextest=(cargo nextest run --color=never "${harness[@]:1}")
expect green "$cases tests run: $cases passed" "${nextest[@]}"
expect red "$cases passed.* [1-9][0-9]* failed" env MORE_CASES=testdata/relu.zip "${nextest[@]}" --no-fail-fast

step "the docs build with no warning, and one page names all that is public"
docs=${CARGO_TARGET_DIR:-target}/doc/tflite_op_runner
rm -rf "$docs"
RUSTDOCFLAGS='-D warnings' cargo doc "${build[@]}" --no-deps --lib
# Each item's name, and its own members: those before the traits that it implements.
for page in "$docs"/{struct,enum,trait,macro}.*.html; do
  item=${page%.html}
  echo "${item##*.}"
  sed -E '/id="(trait-implementations|implementors|foreign-impls)"/{s/id="(trait-implementations|implementors|foreign-impls)".*//;q}' "$page" |
    { grep -oE 'id="(method|tymethod|structfield)\.[a-z_0-9]+' || true; } | cut -d. -f2
done | tr -d '!' | sort -u >"$SCRATCH/public"
grep -qx expect_failure "$SCRATCH/public" || die "found no methods in rustdoc's pages; has their layout changed?"
while read -r name; do
  grep -qE "\`${name}[\`!:]" docs/library.md || die "$name is public, and docs/library.md does not name it"
done <"$SCRATCH/public"
