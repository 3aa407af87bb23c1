#!/usr/bin/env bash
# Usage: ios/build.sh [OPTION...] [TARGET...]
#
# Builds TfliteOpRunner.xcframework, a static library with its header, and prints its path. It needs
# Rust's standard library for each TARGET, and no Apple SDK.
#
#   TARGET          aarch64-apple-ios or aarch64-apple-ios-sim (default: both)
#   --profile=NAME  Cargo's profile (default: release)
#   --output=DIR    where the framework goes (default: dist/ios)
set -eo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
library=libtflite_op_runner.a
profile=release
output=$root/dist/ios
targets=()

die() {
  printf 'error: %s\n' "$*" >&2
  exit 2
}

for argument; do
  case $argument in
  --profile=?*) profile=${argument#*=} ;;
  --output=?*) output=${argument#*=} ;;
  aarch64-apple-ios | aarch64-apple-ios-sim) [[ " ${targets[*]} " == *" $argument "* ]] || targets+=("$argument") ;;
  -h | --help) sed -n '2,/^set /s/^# \{0,1\}//p' "$0" && exit ;;
  *) die "$argument is not an option or a target; see $0 --help" ;;
  esac
done
((${#targets[@]})) || targets=(aarch64-apple-ios aarch64-apple-ios-sim)

for target in "${targets[@]}"; do
  compgen -G "$(cd "$root" && rustc --print target-libdir --target "$target")/libstd-*.rlib" >/dev/null ||
    die "Rust has no standard library for $target; run: rustup target add $target"
done

# build_library TARGET: prints the archive's path, wherever Cargo is set to put it.
build_library() {
  cd "$root"
  cargo rustc --locked -p tflite-op-runner --lib --crate-type staticlib --no-default-features --features ios \
    --profile "$profile" --target "$1" --message-format json-render-diagnostics |
    sed -n "s|.*\"filenames\":\[\"\([^\"]*/$library\)\".*|\1|p"
}

# add_slice TARGET: copies its files into the draft, and prints its entry in Info.plist.
add_slice() {
  local slice=ios-arm64 variant='' archive
  if [[ $1 == *-sim ]]; then
    slice+=-simulator
    variant='<key>SupportedPlatformVariant</key><string>simulator</string>'
  fi
  archive=$(build_library "$1")
  mkdir "$draft/$slice"
  cp "$archive" "$draft/$slice/$library"
  cp -R "$root/ios/include" "$draft/$slice/Headers"
  cat <<EOF
    <dict>
      <key>LibraryIdentifier</key><string>$slice</string>
      <key>LibraryPath</key><string>$library</string>
      <key>HeadersPath</key><string>Headers</string>
      <key>SupportedArchitectures</key><array><string>arm64</string></array>
      <key>SupportedPlatform</key><string>ios</string>$variant
    </dict>
EOF
}

# A build that fails leaves the last framework as it was.
framework=$output/TfliteOpRunner.xcframework
draft=$output/.draft-$$
mkdir -p "$draft"
trap 'rm -rf "$draft"' EXIT
{
  cat <<EOF
<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>CFBundlePackageType</key><string>XFWK</string>
  <key>XCFrameworkFormatVersion</key><string>1.0</string>
  <key>AvailableLibraries</key>
  <array>
EOF
  for target in "${targets[@]}"; do add_slice "$target"; done
  printf '  </array>\n</dict>\n</plist>\n'
} >"$draft/Info.plist"
rm -rf "$framework"
mv "$draft" "$framework"
echo "$framework"
