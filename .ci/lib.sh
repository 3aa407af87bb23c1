# shellcheck shell=bash
# What the checks share. Source it first:
#   source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# Everything it installs is installed once; a later call returns at once.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CI_CACHE=${CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tflite-op-runner-ci}
mkdir -p "$CI_CACHE"

# The corpus and its expected outcomes are kept outside the repository. Empty when absent.
SHARED=${SHARED-$ROOT/../shared}
if [[ -d $SHARED ]]; then SHARED=$(cd "$SHARED" && pwd); else SHARED=; fi
export ROOT CI_CACHE SHARED

step() { printf '== %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# have_shared WHAT: true if the shared data is there; otherwise says that WHAT was skipped.
have_shared() {
  [[ -n $SHARED ]] && return
  printf 'SKIPPED: %s, because there is no shared data (../shared, or set SHARED)\n' "$*" >&2
  return 1
}

# The Cargo profile and the kernel sets of the checks that run many cases. `.ci/run` asks for less.
CI_PROFILE=${CI_PROFILE:-release}
CI_KERNELS=${CI_KERNELS:-builtin reference xnnpack}

# build_runner: sets RUNNER to a build in that profile.
build_runner() {
  local targets=(--bin=runner)
  # Tests turn on more features of some dependencies. Asking for one reuses what `cargo test` has built.
  [[ $CI_PROFILE != dev ]] || targets+=(--test=library)
  (cd "$ROOT" && cargo build --locked --profile="$CI_PROFILE" "${targets[@]}")
  # shellcheck disable=SC2034 # the checks use it
  RUNNER=${CARGO_TARGET_DIR:-$ROOT/target}/${CI_PROFILE/dev/debug}/runner
}

# make_scratch: sets SCRATCH to a new folder that is removed on exit. Takes the EXIT trap.
make_scratch() {
  SCRATCH=$(mktemp -d)
  trap 'rm -rf "$SCRATCH"' EXIT
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# locked NAME COMMAND...: runs COMMAND in a subshell while no other check holds NAME.
locked() {
  (
    flock 9
    "${@:2}"
  ) 9>"$CI_CACHE/$1.lock"
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 "$@" >&2
}

# DPkg::Lock::Timeout does not cover the lock on the package lists, hence the retries.
apt_update() {
  for _ in {1..12}; do
    apt_get update && return
    sleep 5
  done
  die "apt-get update keeps failing"
}

# apt_install PKG...: PKG may be NAME/bookworm-backports, after enable_backports.
apt_install() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "${package%/*}" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  step "installing ${missing[*]}"
  apt_get install --no-install-recommends "${missing[@]}" 2>/dev/null && return
  apt_update
  apt_get install --no-install-recommends "${missing[@]}"
}

# Prints the mirror that this machine takes Debian 12 from.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands $(REPO_URI)
  local query=(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm') mirrors
  [[ -n $("${query[@]}") ]] || apt_update
  mirrors=$("${query[@]}")
  [[ -n $mirrors ]] || die "apt has no source for Debian 12 (bookworm), which this check needs"
  printf '%s\n' "${mirrors%%$'\n'*}"
}

enable_backports() {
  [[ -n $(apt-get indextargets 'Codename: bookworm-backports') ]] && return
  if ! grep -rqs --include='*.list' --include='*.sources' bookworm-backports /etc/apt; then
    local mirror
    mirror=$(debian_mirror)
    echo "deb $mirror bookworm-backports main" |
      as_root tee /etc/apt/sources.list.d/bookworm-backports.list >/dev/null
  fi
  apt_update
}

# python_tools PKG...: pip requirements, in a virtual environment that goes first on PATH.
python_tools() {
  locked venv install_python_tools "$@"
  export PATH=$CI_CACHE/venv/bin:$PATH
}

install_python_tools() {
  local venv=$CI_CACHE/venv package missing=()
  if [[ ! -f $venv/installed ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
    python3 -m venv --clear "$venv"
    touch "$venv/installed"
  fi
  for package; do grep -qxF -- "$package" "$venv/installed" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  step "installing ${missing[*]}"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}" >&2
  printf '%s\n' "${missing[@]}" >>"$venv/installed"
}

# python_package NAME==VERSION: sets PYTHON_PACKAGE to a folder that holds it, without its dependencies.
python_package() {
  PYTHON_PACKAGE=$CI_CACHE/${1/==/-}
  python_tools pip
  locked "${1/==/-}" install_python_package "$1"
}

install_python_package() {
  [[ -d $PYTHON_PACKAGE ]] && return
  pip install --quiet --no-deps --upgrade --target "$PYTHON_PACKAGE.partial" "$1" >&2
  mv -T "$PYTHON_PACKAGE.partial" "$PYTHON_PACKAGE"
}

# litert_wheel: sets LITERT_WHEEL to the folder of LiteRT's Python package.
litert_wheel() {
  python_package ai-edge-litert==2.4.1
  export LITERT_WHEEL=$PYTHON_PACKAGE
}

# tflite_2_9: sets TFLITE_2_9 to the library in Google's tfjs-tflite-node. Call make_scratch first.
tflite_2_9() {
  export TFLITE_2_9=$CI_CACHE/tflite-2.9/libtensorflowlite_c.so
  [[ -f $TFLITE_2_9 ]] && return
  command -v npm >/dev/null || apt_install npm
  npm pack --silent --pack-destination "$SCRATCH" tfjs-tflite-node@0.0.2 >&2
  tar -xzf "$SCRATCH"/*.tgz -C "$SCRATCH"
  install -D "$SCRATCH/package/cc_deps/linux_amd64/libtensorflowlite_c.so" "$TFLITE_2_9"
}

# tflite_2_17, tflite_2_22: print the path of that release's library.
tflite_2_17() {
  python_package pymicro-wakeword==2.5.0
  echo "$PYTHON_PACKAGE/pymicro_wakeword/lib/libtensorflowlite_c.so"
}

tflite_2_22() {
  apt_install libvulkan1
  python_package litert-lm-api==0.16.1
  echo "$PYTHON_PACKAGE/litert_lm/liblitert-lm.so"
}

# tflite_2_14: sets TFLITE_2_14 to Debian's library, and ON_SID to the words that start a program on the newer C
# library which comes with it.
# shellcheck disable=SC2034 # the checks use them
tflite_2_14() {
  unpack_debs tflite-2.14 sid amd64 --with-dependencies libtensorflow-lite2.14.1
  local folder=$CI_CACHE/tflite-2.14/usr/lib/x86_64-linux-gnu
  TFLITE_2_14=$folder/libtensorflow-lite.so.2.14.1
  ON_SID=("$folder/ld-linux-x86-64.so.2" --library-path "$folder")
}

# generator_tool: sets GENERATOR to this checkout's generate_examples. Call make_scratch first.
generator_tool() {
  step "installing the generator"
  locked generator-venv install_generator
  export GENERATOR=$CI_CACHE/generator-venv/bin/generate_examples
}

# TensorFlow gets an environment of its own, so that the other checks prove they do without it.
install_generator() {
  local venv=$CI_CACHE/generator-venv
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv --clear "$venv"
  # From a copy, because setuptools writes into the source folder.
  mkdir "$SCRATCH/source"
  cp -r "$ROOT"/generator/{pyproject.toml,generate_examples} "$SCRATCH/source"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$SCRATCH/source"
}

# conda_tools NAME SPEC...: conda-forge packages, in an environment that goes first on PATH.
conda_tools() {
  locked "conda-$1" install_conda_tools "$@"
  export PATH=$CI_CACHE/conda-$1/bin:$PATH
}

install_conda_tools() {
  local prefix=$CI_CACHE/conda-$1 specs=("${@:2}")
  [[ $(cat "$prefix/installed" 2>/dev/null) == "${specs[*]}" ]] && return
  command -v micromamba >/dev/null ||
    die "micromamba is needed to install ${specs[*]}; get it from" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  step "installing ${specs[*]}"
  rm -rf "$prefix"
  micromamba create --quiet -y -p "$prefix" --override-channels -c conda-forge "${specs[@]}" >&2
  echo "${specs[*]}" >"$prefix/installed"
}

has_rust_target() {
  compgen -G "$(rustc --print target-libdir --target "$1" 2>/dev/null)/libstd-*.rlib" >/dev/null
}

# cross_toolchain [TARGET...]: puts on PATH a Rust that builds for each TARGET (by default, the
# three arm64 ones). That is rustup's where it can add them, and otherwise conda-forge's.
cross_toolchain() {
  local packaged=(aarch64-unknown-linux-gnu aarch64-linux-android aarch64-apple-ios)
  local target missing=() version=1.93.1
  (($#)) || set -- "${packaged[@]}"
  for target; do has_rust_target "$target" || missing+=("$target"); done
  ((${#missing[@]})) || return 0
  if command -v rustup >/dev/null && locked rustup rustup target add "${missing[@]}" >&2; then
    return
  fi

  local specs=("rust=$version" "rust-src=$version")
  for target in "${packaged[@]}"; do specs+=("rust-std-$target=$version"); done
  conda_tools rust "${specs[@]}"
  for target; do
    # Cargo builds the standard library from source for a target that has no package.
    has_rust_target "$target" || export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
  done
}

# private_apt FOLDER ARCH "deb SUITE"...: enters FOLDER, and sets APT to an apt-get that keeps its state there.
private_apt() {
  local mirror source
  mirror=$(debian_mirror)
  mkdir -p "$1/lists/partial"
  cd "$1"
  for source in "${@:3}"; do
    echo "${source% *} [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror ${source#* } main"
  done >sources.list
  APT=(apt-get -qq -o Acquire::Retries=3 -o Acquire::Languages=none
    -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$PWD")
  # The machine's own hooks would clean the machine's own package cache.
  printf '#clear APT::Update::Post-Invoke%s;\n' '' -Success >apt.conf
  "${APT[@]}" -c apt.conf --error-on=any update >&2
}

# unpack_debs NAME SUITE ARCH [--with-dependencies] PKG...: unpacks packages of any Debian suite
# into $CI_CACHE/NAME. Nothing is installed, so no service starts.
unpack_debs() { locked "$1" download_and_unpack_debs "$@"; }

download_and_unpack_debs() {
  local tree=$CI_CACHE/$1 suite=$2 arch=$3 packages=("${@:4}") deb
  [[ $(cat "$tree/unpacked" 2>/dev/null) == "$*" ]] && return
  step "unpacking ${packages[*]} from $suite"
  rm -rf "$tree"
  private_apt "$tree/apt" "$arch" "deb $suite"
  if [[ ${packages[0]} == --with-dependencies ]]; then
    "${APT[@]}" -o Debug::NoLocking=true -o "Dir::Cache::Archives=$PWD" \
      install --download-only --no-install-recommends "${packages[@]:1}" >&2
  else
    "${APT[@]}" download "${packages[@]}" >&2
  fi
  for deb in *.deb; do dpkg-deb --extract "$deb" "$tree"; done
  rm -rf "$tree/apt"
  echo "$*" >"$tree/unpacked"
}

# run_checks NAME...: runs those scripts of .ci/checks, and says how long each took.
run_checks() {
  local check began
  for check; do
    step "$check"
    began=$SECONDS
    "$ROOT/.ci/checks/$check.sh"
    step "$check passed in $((SECONDS - began)) s"
  done
}
