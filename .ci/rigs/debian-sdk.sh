#!/usr/bin/env bash
# Usage: debian-sdk.sh COMMAND...
#
# Runs COMMAND with Debian's builds of the tools that android/apk.sh needs, in place of the SDK's.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

(($#)) || die "usage: debian-sdk.sh COMMAND..."
command -v javac >/dev/null || apt_install default-jdk-headless
apt_install python3 aapt apksigner zipalign android-framework-res
# Debian 12 has neither a dexer nor android.jar. Debian 11's are plain Java, and work.
unpack_debs android-java bullseye "$(dpkg --print-architecture)" dalvik-exchange libandroid-23-java
export DX_JAR=$CI_CACHE/android-java/usr/share/java/com.android.dx.jar
export ANDROID_JAR=$CI_CACHE/android-java/usr/lib/android-sdk/platforms/android-23/android.jar
exec "$@"
