#!/usr/bin/env bash
# A wheel that is built as a release's is works outside the checkout with no Rust: on this machine, in the manual's
# CI jobs, and on boards that get its arm64 runner.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

apt_install libstdc++6-arm64-cross
python_tools 'maturin[zig]' pyyaml
cross_toolchain aarch64-unknown-linux-gnu
build_bundle linux-arm64
step "building the wheel"
"$ROOT/scripts/build-wheel.sh" "$SCRATCH" --release --zig --compatibility=manylinux_2_27
rm -r "$BUNDLE"

mkdir -p "$SCRATCH/project/tools"
cd "$SCRATCH/project"
mv "$SCRATCH"/wheels/*.whl tools/
cp "$ROOT/testdata/add.zip" .
for service in github gitlab; do "$ROOT/.ci/ci_job.py" $service --commands >"$SCRATCH/$service.sh"; done
python3 -m venv "$SCRATCH/venv"
export PATH=$SCRATCH/venv/bin:/usr/bin XDG_CACHE_HOME=$SCRATCH/cache
! command -v cargo || die "Rust is in /usr/bin, so this cannot show that the wheel does without it"

step "the installed runner"
pip install --quiet --disable-pip-version-check tools/*.whl
expect_old_glibc "$(command -v runner)"
runner add.zip --format=pretty
runner conformance --baseline=kernels.tsv --update_baseline >log.txt 2>&1 || die "$(cat log.txt)"
grep -E '^runner: [0-9]+ of [0-9]+ cases' log.txt || die "the log has no line of progress"
(($(wc -l <log.txt) <= 100)) || die "the log has over 100 lines"
runner doctor --devices=false

for service in github gitlab; do
  step "the manual's job for $service"
  rm -f junit.xml summary.md
  GITHUB_STEP_SUMMARY=summary.md bash -e "$SCRATCH/$service.sh" | tail -n 1
  grep -q '<testcase' junit.xml || die "the job wrote no JUnit XML"
  grep -q PASSED summary.md || die "the job wrote no summary"
done

export PATH=$ROOT/.ci/rigs/arm-board:$PATH BOARDS=$SCRATCH/boards
for board in cortex-a53:libLiteRt.so cortex-a76:liblitert-lm.so; do
  step "runner ssh, to a ${board%:*}"
  runner ssh --host="${board%:*}" conformance --ops=ADD,CONV_2D --cases=10 --timeout=300 | tee log.txt
  grep -q "^tested ${board#*:}" log.txt || die "it did not test ${board#*:}"
done
