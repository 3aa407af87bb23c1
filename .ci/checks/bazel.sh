#!/usr/bin/env bash
# Real Bazel drives the runner through bazel/defs.bzl: 20 shards, a generated zip, a filter and a failure.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

make_scratch
apt_install bazel-bootstrap zip unzip
generator_tool
cd "$ROOT"
cargo build --locked
runner=$ROOT/target/debug/runner

# Bazel wants these tools for every test, and would download them.
mkdir "$SCRATCH"/{workspace,coverage,shards}
touch "$SCRATCH"/{workspace,coverage}/WORKSPACE
printf 'filegroup(name = "%s", visibility = ["//visibility:public"])\n' \
  coverage_report_generator lcov_merger >"$SCRATCH/coverage/BUILD"

cd "$SCRATCH/workspace"
cp -r "$ROOT/bazel" "$ROOT/testdata/conv.zip" "$ROOT/edge-cases/edge_div.zip" .
ln -s "$runner" "$GENERATOR" "$("$runner" runtime fetch)" .
touch no_bugs.toml
cat >BUILD <<'BUILD'
load("//bazel:defs.bzl", "op_zip", "op_zip_tests")

op_zip(name = "neg", generator = "generate_examples")

op_zip_tests(
    name = "ops",
    zips = ["conv.zip", ":neg"],
    runner = "runner",
    runtime = "liblitert-lm.so",
)

op_zip_tests(
    name = "red",
    zips = ["edge_div.zip"],
    runner = "runner",
    runtime = "liblitert-lm.so",
    shard_count = 2,
    args = ["--builtin_known_bugs=false", "--known_bugs=$(rootpath no_bugs.toml)"],
    data = ["no_bugs.toml"],
)
BUILD

bazel_test() {
  bazel --batch --nohome_rc --output_user_root="$SCRATCH/bazel" test --noshow_progress \
    --experimental_repository_disable_download \
    --override_repository=remote_coverage_tools="$SCRATCH/coverage" "$@"
}

# names_in TEST: the test cases in the XML of all its shards.
names_in() {
  cat "bazel-testlogs/$1"/shard_*/test.xml | sed -n 's/.*<testcase name="\([^"]*\)".*/\1/p' | sort
}

listed() { "$runner" "$@" --gtest_list_tests | sed -n 's/^  //p' | sort; }

step "20 shards run each case once, of a stored zip and of a generated one"
bazel_test //:ops
shards=(bazel-testlogs/ops_conv/shard_*_of_20)
((${#shards[@]} == 20)) || die "Bazel ran ${#shards[@]} shards, not 20"
diff <(listed conv.zip) <(names_in ops_conv) || die "the XML of conv's shards has other cases"
diff <(listed "$ROOT/testdata/neg.zip") <(names_in ops_neg) || die "the XML of neg's shards has other cases"

step "their results merge, and do not without the last one"
for shard in "${shards[@]}"; do
  unzip -p "$shard/test.outputs/outputs.zip" results.jsonl >"$SCRATCH/shards/${shard##*/}"
done
"$runner" merge "$SCRATCH"/shards/* --output="$SCRATCH/all.jsonl"
rm "$SCRATCH/shards/shard_20_of_20"
status=0
"$runner" merge "$SCRATCH"/shards/* --output="$SCRATCH/all.jsonl" || status=$?
((status == 3)) || die "a merge of 19 shards ended with $status, not 3"

step "a filter goes to every target, and may match nothing in one"
bazel_test //:ops --test_filter='*/_neg_*float32*'
diff <(listed "$ROOT/testdata/neg.zip" --gtest_filter='*float32*') <(names_in ops_neg) ||
  die "the filter chose other cases"
[[ -z $(names_in ops_conv) ]] || die "the filter did not reach conv"

step "a wrong answer fails its target, and Bazel names the case"
status=0
bazel_test //:red --test_summary=detailed >"$SCRATCH/red.log" || status=$?
cat "$SCRATCH/red.log"
((status == 3)) || die "Bazel ended with $status, where 3 means that a test failed"
grep -q 'FAILED.*RunZipTests/_edge_div_.*by_zero' "$SCRATCH/red.log" || die "Bazel did not read the failure from the XML"
