# shellcheck shell=bash
# What the checks that run an ARM bundle under qemu-user share.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

apt_install qemu-user python3
make_scratch

# build_bundle ABI [OPTION...]: builds it as a user would, and sets BUNDLE to its folder.
build_bundle() {
  step "building $1"
  BUNDLE=$("$ROOT/android/build.sh" --profile=release --no-default-features --output="$SCRATCH" "$@")
}

# emulate ARGUMENT...: runs the bundle's runner under ${QEMU[@]}, with no home and no settings,
# so that it can only use the runtime beside it. Emulation is slow, hence the long deadline.
emulate() {
  env -i "$(command -v "${QEMU[0]}")" "${QEMU[@]:1}" "$BUNDLE/runner" --timeout=300 "$@"
}

# expect_green ARGUMENT...
expect_green() {
  emulate --format=pretty "$@" || die "the run under ${QEMU[0]} failed: $*"
}
