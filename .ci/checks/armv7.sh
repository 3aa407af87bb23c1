#!/usr/bin/env bash
# Under qemu, the Linux armv7 bundle passes testdata, on Debian's build of TFLite.
# shellcheck source=.ci/rigs/qemu.sh
source "$(dirname "${BASH_SOURCE[0]}")/../rigs/qemu.sh"

cross_toolchain armv7-unknown-linux-gnueabihf

# Only Debian's unstable suite has it. It needs that suite's glibc, so it gets a root of its own.
unpack_debs tflite-armhf sid armhf --with-dependencies '?name(^libtensorflow-lite[0-9.]+$)'
lib=$CI_CACHE/tflite-armhf/usr/lib
libraries=("$lib"/arm-linux-gnueabihf/libtensorflow-lite.so.*)

# So few cases would not repay an optimized build.
CI_PROFILE=dev build_bundle linux-armv7 --runtime="${libraries[0]}"
use_machine qemu-arm cortex-a15 "$lib"

step "testdata on armv7"
expect_green "$BUNDLE"
