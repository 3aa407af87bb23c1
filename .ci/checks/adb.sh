#!/usr/bin/env bash
# `runner adb` and `runner ssh` on two real adbds and a real sshd, which get killed and frozen mid-run.
# Arguments go to the test binary, to pick tests by name.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"

# The lab has no network, so everything is built and fetched first.
# The lab's board has this machine's /usr.
apt_install python3-numpy

step "building the device tests"
built=$(cargo test --locked --test platforms --no-run --message-format=json-render-diagnostics |
  sed -n 's|.*"executable":"\([^"]*\)".*|\1|p')
tests=$(grep '/platforms-[^/]*$' <<<"$built")
runner=$(grep '/runner$' <<<"$built")
"$runner" runtime fetch >/dev/null

step "real adb and ssh"
.ci/rigs/device-lab.sh env -u TFLITE_RUNTIME "XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}" \
  "$tests" --ignored --test-threads=1 "${@:-devices::}"
