#!/usr/bin/env bash
# Mesa's gtest-runner drives the runner, and reports each case rightly.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

version=0.24.0
make_scratch
step "installing gtest-runner $version"
locked deqp-runner cargo install --quiet --debug --locked --root "$CI_CACHE/deqp-runner" \
  --version "$version" --bin gtest-runner deqp-runner
export PATH=$CI_CACHE/deqp-runner/bin:$PATH
cd "$ROOT"
cargo build --locked
runner=$ROOT/target/debug/runner
"$runner" runtime fetch >/dev/null

# drive NAME STATUS ARG...: prints `TEST,RESULT` for each test. gtest-runner must end with STATUS.
drive() {
  local status=0
  gtest-runner run --gtest "$runner" --output "$SCRATCH/$1" --tests-per-group 10 -- "${@:3}" >&2 || status=$?
  ((status == $2)) || die "gtest-runner ended with $status on $1, not $2"
  cut -d, -f1,2 "$SCRATCH/$1/results.csv" | sort
}

# expected SCRIPT ARG...: the same lines, from the listing and a sed script that appends each result.
expected() {
  "$runner" "${@:2}" --gtest_list_tests | sed -n 's|^  |tests/OpsTest.|p' | sed "$1" | sort
}

step "a healthy zip passes"
drive healthy 0 testdata/add.zip >"$SCRATCH/got"
diff <(expected 's/$/,Pass/' testdata/add.zip) "$SCRATCH/got"

step "hostile names, and statuses forged in failure text, change no result"
cargo test --locked --test runner -- --ignored gtest_runner

if have_shared "judge.zip under gtest-runner"; then
  step "each case of judge.zip gets the result that its name says"
  drive judge 1 "$SHARED/judge.zip" --timeout=2 >"$SCRATCH/got"
  diff <(expected '/\/_pass_/ { s/$/,Pass/; b; }; s/$/,Fail/' "$SHARED/judge.zip") "$SCRATCH/got"
  drive ignoring 1 "$SHARED/judge.zip" --timeout=2 --ignore_unsupported >"$SCRATCH/got"
  grep -q '_unsupported_custom_op,Skip$' "$SCRATCH/got" || die "an ignored case is not a Skip"
fi
