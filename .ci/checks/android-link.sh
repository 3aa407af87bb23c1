#!/usr/bin/env bash
# Usage: android-link.sh [ABI...]   (default: arm64-v8a)
#
# android/build.sh makes a whole Android bundle, whose binary links against bionic alone and is
# aligned for 16 KB pages. The arm64 one, without default features, is at most 10 MB.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

max_bytes=10000000
(($#)) || set -- arm64-v8a
make_scratch

check_elf() {
  local headers needed alignments
  headers=$(readelf --wide --program-headers --dynamic "$1")
  grep -q 'interpreter: /system/bin/linker' <<<"$headers" || die "$1 does not use Android's loader"
  needed=$(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$headers" | sort | xargs)
  [[ $needed =~ ^libc.so\ libdl.so\ liblog.so(\ libm.so)?$ ]] ||
    die "$1 should need libc, libdl, liblog and at most libm, but needs: $needed"
  alignments=$(awk '$1 == "LOAD" { print $NF }' <<<"$headers" | sort -u | xargs)
  [[ $alignments == 0x4000 ]] || die "$1 has segments aligned to $alignments, not to 16 KB"
}

for abi; do
  step "linking $abi"
  # Only the size needs the slow profile.
  if [[ $abi == arm64-v8a ]]; then options=(--no-default-features); else options=(--profile=dev); fi
  bundle=$("$ROOT/.ci/rigs/stub-ndk.sh" "$abi" \
    "$ROOT/android/build.sh" "${options[@]}" --output="$SCRATCH" "$abi")
  check_elf "$bundle/runner"
  for zip in "$ROOT"/testdata/*.zip; do cmp "$zip" "$bundle/${zip##*/}"; done
  if [[ $abi != armeabi-v7a ]]; then
    machines=$(readelf --file-header "$bundle"/{runner,liblitert-lm.so} | grep Machine: | sort -u)
    [[ $machines != *$'\n'* ]] || die "$abi's runner and runtime are for different CPUs: $machines"
  fi
  if [[ $abi == arm64-v8a ]]; then
    # Comparing outputs divides vectors of doubles, and the evaluator's dot products multiply them.
    aarch64-linux-gnu-objdump --disassemble "$bundle/runner" >"$SCRATCH/code.txt"
    for instruction in fdiv fmul; do
      grep -cE "$instruction\s+v[0-9]+\.2d" "$SCRATCH/code.txt" || die "the arm64 runner has no NEON $instruction"
    done
    bytes=$(stat --format=%s "$bundle/runner")
    echo "arm64-v8a runner: $bytes bytes, of at most $max_bytes"
    ((bytes <= max_bytes)) || die "the arm64 runner is over its size limit"
  fi
done

step "a missing NDK is explained"
if message=$(env -u ANDROID_NDK_HOME -u ANDROID_NDK_ROOT -u ANDROID_HOME -u ANDROID_SDK_ROOT \
  HOME="$SCRATCH" "$ROOT/android/build.sh" --output="$SCRATCH" 2>&1); then
  die "android/build.sh went on without an NDK"
fi
[[ $message == *sdkmanager* ]] || die "android/build.sh does not say how to get the NDK: $message"
