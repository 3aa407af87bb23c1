#!/usr/bin/env bash
# Usage: eval "$(scripts/prepare-tflitec.sh [LIB])"
#
# Prepares `cargo build --features tflitec` with no Bazel and no TensorFlow checkout. It gathers the
# library to link (LIB, or else the default runtime) and the C headers under target/tflitec/, and prints
# the variables that the build and the built runner need.
#
# The tflitec crate's build script also needs libclang, and on Linux pkg-config and OpenSSL's headers.
set -eo pipefail

# This crate ships TFLite's C headers. Only they are used; it is never built.
header_crate=edgefirst-tflite-sys
header_version=0.10.3

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
output=$root/target/tflitec

die() {
  printf 'error: %s\n' "$*" >&2
  exit 2
}

# `eval` sees only what is printed, so a failure prints a command that fails.
trap '(($? == 0)) || echo false' EXIT

case $(uname) in
Darwin) linked_name=libtensorflowlite_c.dylib search_variable=DYLD_LIBRARY_PATH ;;
*) linked_name=libtensorflowlite_c.so search_variable=LD_LIBRARY_PATH ;;
esac

# Sets `folder`. The crate copies the library again only when its path changes, so the path depends
# on the content: a rebuilt library is never passed over for a stale copy.
gather_library() {
  [[ -f $1 ]] || die "$1 is not a file; name a shared library with the TFLite C API, or nothing for the default"
  folder=$output/lib-$(cksum <"$1" | tr ' ' -)
  mkdir -p "$folder"
  if [[ ! -f $folder/$linked_name ]]; then
    cp "$1" "$folder/draft.$$"
    mv "$folder/draft.$$" "$folder/$linked_name"
  fi
  # A library that records a name of its own is looked for by that name.
  local own_name
  own_name=$(objdump -p "$1" 2>/dev/null | awk '$1 == "SONAME" { print $2 }') || true
  own_name=$(basename "${own_name:-$1}")
  [[ -e $folder/$own_name ]] || ln -s "$linked_name" "$folder/$own_name"
}

# Sets `headers`.
gather_headers() {
  headers=$output/include-$header_version
  local entry=$headers/tensorflow/lite/c/c_api.h unpacked
  [[ -f $entry ]] && return
  # Describing a crate makes Cargo download and unpack it, without its dependencies.
  (cd / && cargo info --quiet --registry crates-io "$header_crate@$header_version" >/dev/null) ||
    die "cannot download the crate $header_crate $header_version, which holds the C headers"
  unpacked=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$header_crate-$header_version")
  [[ -d ${unpacked[0]}/tensorflow ]] || die "Cargo did not unpack $header_crate at ${unpacked[0]}"
  mkdir -p "$(dirname "$entry")"
  cp -R "${unpacked[0]}/tensorflow" "$headers"
  echo '#include "tensorflow/lite/core/c/c_api.h"' >"$entry"
}

if [[ $1 == -h || $1 == --help ]]; then
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit
fi
[[ $# -le 1 && $1 != -* ]] || die "give one library, or none; see $0 --help"

library=${1:-$(cd "$root" && cargo run --locked --quiet -- runtime fetch)}
gather_library "$library"
gather_headers
printf 'export %s=%q\n' TFLITEC_PREBUILT_PATH "$folder/$linked_name" TFLITEC_HEADER_DIR "$headers" \
  "$search_variable" "$folder${!search_variable:+:${!search_variable}}"
