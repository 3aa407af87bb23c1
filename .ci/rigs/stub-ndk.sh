#!/usr/bin/env bash
# Usage: stub-ndk.sh ABI COMMAND...
#
# Runs COMMAND with ANDROID_NDK_HOME set to a stand-in for the NDK, which no package has. It is
# Debian's GCC, a start object, and empty libraries that export a known part of bionic, so a link
# fails on any other function. It has no C headers. Users build with the real NDK.
# shellcheck disable=SC2154 # config.py sets target and linker
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

(($# > 1)) || die "usage: stub-ndk.sh ABI COMMAND..."
rig=$ROOT/.ci/rigs/stub-ndk
apt_install python3 binutils
settings=$(python3 "$ROOT/android/config.py" "$ROOT/ndk-build.toml" "$1")
eval "$settings"
case $target in
aarch64-linux-android) gnu=aarch64-linux-gnu loader=linker64 packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross) ;;
armv7-linux-androideabi) gnu=arm-linux-gnueabi loader=linker packages=(gcc-arm-linux-gnueabi libc6-dev-armel-cross) ;;
x86_64-linux-android) gnu=x86_64-linux-gnu loader=linker64 packages=(gcc libc6-dev) ;;
*) die "there is no stub NDK for $1" ;;
esac
apt_install "${packages[@]}"
cross_toolchain "$target"
has_rust_target "$target" || die "the stub NDK reads Rust's own libstd.so for $target; install rustup"

export ANDROID_NDK_HOME=$CI_CACHE/stub-ndk
sysroot=$ANDROID_NDK_HOME/sysroot/$target
bin=$ANDROID_NDK_HOME/toolchains/llvm/prebuilt/stub/bin

# Prints "LIBRARY NAME" lines. Rust's libstd.so was linked by the real NDK, so bionic has its imports.
bionic_symbols() {
  grep -v '^#' "$rig/symbols.txt" | awk '{ for (i = 2; i <= NF; i++) print $1, $i }'
  readelf --wide --dyn-syms "$(rustc --print target-libdir --target "$target")"/libstd-*.so |
    awk '$7 == "UND" && sub(/@LIBC.*/, "", $8) { print ($8 ~ /^dl/ ? "libdl" : "libc"), $8 }'
}

make_stub_ndk() {
  local library
  mkdir -p "$sysroot" "$bin"
  for library in libc libdl libm liblog; do
    bionic_symbols | sort -u | awk -v library="$library" '$1 == library {
      print ($2 ~ /^(environ|__sF|stderr|__stack_chk_guard)$/ ? "void *" $2 ";" : "void " $2 "(void) {}") }' |
      "$gnu-gcc" -x c - -w -fno-builtin -fPIC -shared -nostdlib \
        -Wl,-soname,"$library.so" -o "$sysroot/$library.so"
  done
  "$gnu-gcc" -O2 -Wall -Werror -fPIC -fno-stack-protector -c "$rig/start.c" -o "$sysroot/start.o"
  echo "INPUT($("$gnu-gcc" -print-file-name=libgcc_eh.a))" >"$sysroot/libunwind.a"
  # Like an NDK before r28, it aligns to 4 KB unless it is told otherwise.
  printf '#!/usr/bin/env bash\nexec %s "$@" -lgcc -lc\n' "$(printf '%q ' "$gnu-gcc" -nostdlib "-L$sysroot" \
    "$sysroot/start.o" "-Wl,--dynamic-linker=/system/bin/$loader,-z,max-page-size=4096")" >"$bin/$linker"
  chmod +x "$bin/$linker"
}

locked stub-ndk make_stub_ndk
exec "${@:2}"
