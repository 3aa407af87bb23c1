#!/usr/bin/env bash
# Usage: with-armnn.sh RUNNER [ARGUMENT...]
#
# Runs the runner on Arm NN 23.08's external delegate, with its portable CpuRef backend. For Debian 12 on x86-64.
# Debian ships Arm NN without that delegate, so the first call compiles it, unmodified, from Debian's source package.
# The libraries need a newer glibc than Debian 12 has, so the runner is started by their own loader.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cache=$CI_CACHE/armnn-delegate
libraries=$cache/root/usr/lib/x86_64-linux-gnu

# An apt with a state of its own, in the current folder, so that the machine's stays as it is.
private_apt() {
  apt-get -qq -c apt.conf -o Acquire::Retries=3 -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" \
    -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Debug::NoLocking=true \
    -o "Dir::State::Lists=$PWD/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$PWD" "$@"
}

download() {
  local mirror deb
  mirror=$(debian_mirror)
  printf "%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror %s main\n" \
    deb sid deb-src trixie >sources.list
  printf '#clear APT::Update::Post-Invoke%s;\n' '' -Success >apt.conf
  private_apt --error-on=any update
  private_apt -o "Dir::Cache::Archives=$PWD" install --download-only --no-install-recommends \
    libarmnn-cpuref-backend33 libtensorflow-lite2.14.1
  private_apt download lib{armnn,tensorflow-lite,flatbuffers,gemmlowp,neon-2-sse,ruy}-dev
  for deb in *.deb; do dpkg-deb --extract "$deb" ../root; done
  private_apt source --download-only --tar-only armnn
  tar -xf armnn_*.orig.tar.* -C ../source --strip-components=1
}

compile() {
  # Two headers that the sources expect, and that Debian does not ship.
  printf '#define TF_%s\n' 'MAJOR_VERSION 2' 'MINOR_VERSION 14' 'PATCH_VERSION 1' 'VERSION_STRING "2.14.1"' \
    >extra/tensorflow/core/public/version.h
  printf '#include <filesystem>\nnamespace ghc { namespace filesystem = std::filesystem; }\n' >extra/ghc/filesystem.hpp
  g++ -std=c++17 -O0 -w -shared -fPIC -DNDEBUG -DFMT_HEADER_ONLY -include fstream -include sstream \
    -Iextra -Iroot/usr/include{,/armnn/profiling,/gemmlowp} -Isource/{third-party{,/fmt/include},src/armnnUtils} \
    -Isource/delegate/{classic,common}/{include,src} \
    source/delegate/classic/src/{armnn_delegate,armnn_external_delegate,SharedFunctions}.cpp \
    source/delegate/common/src/DelegateOptions.cpp \
    "$libraries"/{libarmnn.so.33,libtensorflow-lite.so.2.14.1} -o libarmnnDelegate.so
}

if [[ ! -f $cache/libarmnnDelegate.so ]]; then
  apt_install g++
  rm -rf "$cache"
  mkdir -p "$cache"/{apt/lists/partial,source,extra/{ghc,tensorflow/core/public}}
  (cd "$cache/apt" && download) >&2
  (cd "$cache" && compile && rm -rf apt source) >&2
fi
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$(command -v "$1")" "${@:2}" \
  --external_delegate_path="$cache/libarmnnDelegate.so" \
  --external_delegate_options="backends:CpuRef;dynamic-backends-path:$libraries/armnn33"
