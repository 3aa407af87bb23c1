# shellcheck shell=bash
# What the checks that run under qemu-user share.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt_install qemu-user python3
make_scratch

# build_bundle ABI [OPTION...]: builds it as a user would, and sets BUNDLE to its folder.
build_bundle() {
  step "building $1"
  BUNDLE=$("$ROOT/android/build.sh" --profile="$CI_PROFILE" --no-default-features --output="$SCRATCH" \
    ${RUNNER:+"--host-runner=$RUNNER"} "$@")
  [[ $1 != linux-* ]] || expect_old_glibc "$BUNDLE/runner"
}

# expect_old_glibc BINARY: it needs no newer C library than a Jetson Nano has.
expect_old_glibc() {
  local needed
  needed=$(readelf --version-info "$1" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
  dpkg --compare-versions "${needed#GLIBC_}" le 2.27 || die "$1 needs $needed"
}

# use_machine PROGRAM CPU LIB_FOLDER: chooses the qemu, its core, and what the guest sees as /lib.
use_machine() {
  local root=$SCRATCH/root
  mkdir -p "$root"
  if [[ $2 == cortex-* ]]; then "$ROOT/.ci/rigs/arm-cpuinfo.sh" "$2" "$root"; fi
  ln -sfn "$3" "$root/lib"
  QEMU=("$(command -v "$1")" -cpu "$2" -L "$root")
}

# emulate ARGUMENT...: runs the bundle's runner on that machine, with no home and no settings,
# so that it can only use the runtime beside it. Emulation is slow, hence the long deadline.
emulate() {
  env -i "${QEMU[@]}" "$BUNDLE/runner" "$@" --timeout=300
}

# expect_green ARGUMENT...
expect_green() {
  emulate "$@" --format=pretty || die "the run under ${QEMU[0]} failed: $*"
}

# expect_green_on_all_kernels ARGUMENT...: with each of CI_KERNELS, and through CompiledModel.
expect_green_on_all_kernels() {
  local kernels
  for kernels in $CI_KERNELS; do expect_green --kernels="$kernels" "$@"; done
  expect_green --accelerator=cpu --ignore_unsupported "$@"
}
