#!/usr/bin/env bash
# Usage: run.sh RUNNER ARGUMENT...
#
# Measures how much of TFLite's kernel source a run executes, on Debian 12 for x86-64. The first call builds
# TFLite 2.14.1 from Debian's source package. The last line has the percentages.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../lib.sh"
(($# > 1)) || die "usage: $0 RUNNER ARGUMENT..."
rig=$ROOT/.ci/rigs/kernel-coverage cache=$CI_CACHE/kernel-coverage

download() {
  rm -rf "$cache"
  mkdir -p "$cache"/{src,deps}
  private_apt "$cache/apt" amd64 "deb bookworm" "deb sid" "deb-src sid"
  "${APT[@]}" source --download-only --tar-only tensorflow
  "${APT[@]}" download lib{eigen3,gemmlowp,farmhash,neon-2-sse,fp16,pthreadpool}-dev/bookworm \
    lib{cpuinfo,pthreadpool}0/bookworm lib{flatbuffers,ruy,fft2d}-dev/sid
  for deb in *.deb; do dpkg-deb --extract "$deb" ../deps; done
  tar -xf tensorflow_2.14.1*.orig.tar.xz -C ../src --strip-components=1 --wildcards \
    '*/tensorflow/'{lite,core/public,tsl/framework,tsl/lib/random}'/*' '*/third_party/'{eigen3,fft2d}'/*'
  rm -rf "$cache/apt"
  touch "$cache/downloaded"
}

measure() {
  [[ -f $cache/downloaded ]] || (download) >&2
  make -s -j"$(nproc)" -C "$cache" -f "$rig/Makefile" >&2
  export KERNEL_COUNTERS=$cache/counters
  rm -f "$KERNEL_COUNTERS"
  # A process that exits would add the counts on disk to the shared ones, so it is given a folder that cannot exist.
  GCOV_PREFIX=/dev/null GCOV_ERROR_FILE=/dev/null "$@" --runtime="$cache/libtensorflowlite_c.so" --shrink_time=0s --format=pretty >"$cache/run.log" 2>&1 ||
    (($? == 1)) || die "$(tail "$cache/run.log")"
  # A program that only loads the library writes the counts out.
  find "$cache/obj" -name '*.gcda' -delete
  env LD_PRELOAD="$cache/libtensorflowlite_c.so" true
  python3 "$rig/summarize.py" "$cache"
}

apt_install g++ make python3 xz-utils
locked kernel-coverage measure "$@"
