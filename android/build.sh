#!/usr/bin/env bash
# Usage: android/build.sh [OPTION...] [ABI...]
#
# Cross-builds the runner and leaves dist/ABI/ ready to push: the binary, the runtime and the cases.
# ndk-build.toml lists the ABIs, for Android and for Linux, and says which are built by default.
#
#   --cases=PATH           an archive, or a folder of zips; may repeat (default: testdata)
#   --runtime=LIB          the TFLite library to bundle; {abi} is filled in (default: the pinned one)
#   --no-default-features  leave out ONNX and microcontrollers, for the smallest binary
#   --profile=NAME         Cargo's profile (default: dist; release builds sooner)
#   --output=DIR           where the bundles go (default: dist)
#   --host-runner=PATH     a runner for this machine, to fetch runtimes with (default: cargo run)
# shellcheck disable=SC2154 # read_config sets the settings
# shellcheck source=android/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

abis=()
case_paths=()
runtime=
features=()
profile=dist
output=$root/dist
host_runner=(in_root cargo run --locked --quiet --)

in_root() { (cd "$root" && "$@"); }

parse_arguments() {
  while (($#)); do
    case $1 in
    --cases=?*) case_paths+=("${1#*=}") ;;
    --runtime=?*) runtime=${1#*=} ;;
    --profile=?*) profile=${1#*=} ;;
    --output=?*) output=${1#*=} ;;
    --host-runner=?*) host_runner=("${1#*=}") ;;
    --cases | --runtime | --profile | --output | --host-runner)
      [[ $2 ]] || die "$1 needs a value"
      set -- "$1" "$1=$2" "${@:3}"
      ;;
    --no-default-features) features=("$1") ;;
    -h | --help) usage && exit ;;
    -*) die "unknown option $1; see $0 --help" ;;
    *) abis+=("$1") ;;
    esac
    shift
  done
}

find_ndk() {
  ndk=${ANDROID_NDK_HOME:-$ANDROID_NDK_ROOT}
  local sdk
  sdk=$(find_sdk)
  if [[ -z $ndk && $sdk ]]; then ndk=$(newest "$sdk"/ndk/*); fi
  [[ $ndk ]] || die "$abi needs the Android NDK, and none was found. Either" \
    "  - install it in Android Studio (SDK Manager > SDK Tools > NDK), or" \
    "  - run: sdkmanager 'ndk;27.3.13750724', and set ANDROID_HOME to the SDK's folder, or" \
    "  - unpack it from https://developer.android.com/ndk/downloads, and set ANDROID_NDK_HOME"
}

# Reads the settings of $abi, and turns `linker` into a program that exists. It stays empty where Zig links.
select_abi() {
  read_config "$abi"
  linker_variable=CARGO_TARGET_$(tr 'a-z-' 'A-Z_' <<<"$target")_LINKER
  if [[ ${!linker_variable} ]]; then
    linker=${!linker_variable}
  elif [[ $os == android ]]; then
    find_ndk
    local tools=("$ndk"/toolchains/llvm/prebuilt/*/bin)
    [[ -x ${tools[0]}/$linker ]] || die "$ndk has no toolchains/llvm/prebuilt/*/bin/$linker" \
      "Set ANDROID_NDK_HOME to an NDK (r25 or later) that supports api_level in ndk-build.toml."
    linker=$(cd "${tools[0]}" && pwd)/$linker
  fi
}

# Installs Zig and cargo-zigbuild under Cargo's target folder, unless they are there.
install_zig() {
  zig=$target_dir/zig
  [[ $(cat "$zig/installed" 2>/dev/null) != "${linker_packages[*]}" ]] || return 0
  say "installing ${linker_packages[*]} into $zig"
  rm -rf "$zig"
  python3 -m pip install --quiet --disable-pip-version-check --target "$zig" "${linker_packages[@]}" >&2 ||
    die "$abi is linked by Zig, which pip could not install. To use your own linker, set $linker_variable."
  echo "${linker_packages[*]}" >"$zig/installed"
}

require_rust_target() {
  command -v cargo >/dev/null || die "Rust is needed; get it from https://rustup.rs"
  local std
  std=("$(in_root rustc --print target-libdir --target "$target")"/libstd-*.rlib)
  [[ ${std[0]} || $CARGO_UNSTABLE_BUILD_STD ]] ||
    die "$abi needs Rust's $target target. Run: rustup target add $target"
}

stage_cases() {
  local path archives archive
  for path in "${case_paths[@]}"; do
    [[ -e $path ]] || die "$path does not exist; --cases takes an archive or a folder of zips"
    archives=("$path")
    if [[ -d $path ]]; then archives=("$path"/*.zip); fi
    [[ ${archives[0]} ]] || die "$path holds no zips; --cases takes an archive or a folder of zips"
    for archive in "${archives[@]}"; do
      [[ ! -e $stage/${archive##*/} ]] ||
        die "two archives are named ${archive##*/}, and a bundle is one flat folder; rename $archive"
      install -m 644 -- "$archive" "$stage/"
    done
  done
}

stage_runtime() {
  if [[ $runtime ]]; then
    local library=${runtime//\{abi\}/"$abi"} name
    [[ -f $library ]] || die "$library does not exist; --runtime takes a TFLite library for $abi"
    # The runner looks for these names beside itself.
    case ${library##*/} in
    liblitert-lm.so | libtensorflowlite_jni.so | libLiteRt.so) name=${library##*/} ;;
    *) name=libtensorflowlite_c.so ;;
    esac
    install -m 644 -- "$library" "$stage/$name"
  else
    local platform
    for platform in "${default_runtimes[@]}"; do
      "${host_runner[@]}" runtime fetch --platform="$platform" --output="$stage" >/dev/null
    done
  fi
}

stage_runner() {
  local flag rustc_flags=() profile_dir=$profile
  local cargo=(env "$linker_variable=$linker" cargo rustc --target "$target")
  [[ $linker ]] || cargo=(env PYTHONPATH="$zig" "$zig/bin/cargo-zigbuild" rustc --target "$target.$glibc")
  if [[ $profile == dev ]]; then profile_dir=debug; fi
  for flag in "${link_flags[@]}"; do rustc_flags+=("-Clink-arg=$flag"); done
  # On arm64, LLVM can share runs of instructions that repeat. Without that, the binary is over 10 MB.
  # A shared run costs about 32 bytes of unwind tables, which LLVM does not count by itself.
  if [[ $profile == dist && $target == aarch64-* ]]; then
    rustc_flags+=(-Cllvm-args=-enable-machine-outliner -Cllvm-args=-outliner-benefit-threshold=32)
  fi
  # `cargo rustc` gives the flags to the binary alone, and leaves the user's RUSTFLAGS in force.
  in_root "${cargo[@]}" --locked -p tflite-op-runner --bin runner --profile "$profile" "${features[@]}" \
    -- "${rustc_flags[@]}"
  install -m 755 "$target_dir/$target/$profile_dir/runner" "$stage/runner"
}

explain_missing_runtime() {
  say "warning: $abi has no default runtime, so $output/$abi cannot run cases by itself." \
    "  Supply one: $0 $abi --runtime=LIB"
  if [[ $os == android ]]; then
    say "  LIB can be jni/$abi/libtensorflowlite_jni.so, unzipped from the LiteRT or TFLite AAR."
  else
    say "  LIB can be Debian's libtensorflow-lite.so, or your own build of libtensorflowlite_c.so."
  fi
}

parse_arguments "$@"
read_config
((${#abis[@]})) || abis=("${default_abis[@]}")
((${#case_paths[@]})) || case_paths=("$root/testdata")
make_work_folder

# Everything that can be missing is found before the first slow build.
for abi in "${abis[@]}"; do
  select_abi
  require_rust_target
done
target_dir=$(in_root cargo metadata --no-deps --format-version 1 |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')
for abi in "${abis[@]}"; do
  select_abi
  [[ $linker ]] || install_zig
  stage=$work/$abi
  mkdir "$stage" 2>/dev/null || die "$abi is named twice"
  stage_cases
  stage_runtime
done

mkdir -p "$output"
for abi in "${abis[@]}"; do
  select_abi
  stage=$work/$abi
  stage_runner
  rm -rf "${output:?}/$abi"
  mv "$stage" "$output/$abi"
  [[ $runtime || ${default_runtimes[0]} ]] || explain_missing_runtime
  printf '%s\n' "$output/$abi"
done
