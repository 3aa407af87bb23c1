#!/usr/bin/env bash
# Both APKs build and verify, the instrumentation's logic passes its tests on the JVM with the real
# runner, and the farm job files agree with them. No APK is installed: there is no Android here.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Android Studio ships JDK 21.
conda_tools jdk21 openjdk=21
export JAVA_HOME=$CI_CACHE/conda-jdk21/lib/jvm
apt_install unzip junit4 libandroid-json-java libandroid-ddms-java
python_tools pyyaml
make_scratch
cd "$ROOT"

step "building the APKs"
.ci/rigs/stub-ndk.sh arm64-v8a android/build.sh --no-default-features --output="$SCRATCH" arm64-v8a
.ci/rigs/debian-sdk.sh android/apk.sh --dist="$SCRATCH"
app=$SCRATCH/apk/app.apk test=$SCRATCH/apk/test.apk

# shows TEXT COMMAND...
shows() {
  "${@:2}" >"$SCRATCH/shown"
  grep -qaF -- "$1" "$SCRATCH/shown" || die "'${*:2}' does not show '$1'"
}

step "verifying the APKs"
for apk in "$app" "$test"; do
  apksigner verify --print-certs "$apk" | grep 'certificate SHA-256' >"$apk.signer"
  zipalign -c 4 "$apk"
  if unzip -Z1 "$apk" | grep '/$'; then die "$apk has entries for folders"; fi
done
cmp "$app.signer" "$test.signer"
aapt dump badging "$app" | grep -x "native-code: 'arm64-v8a'"
shows 'extractNativeLibs(0x010104ea)=(type 0x12)0xffffffff' aapt dump xmltree "$app" AndroidManifest.xml
shows '"dev.tfliteoprunner.test.RunnerInstrumentation"' aapt dump xmltree "$test" AndroidManifest.xml
shows 'Ldev/tfliteoprunner/Payload;' unzip -p "$app" classes.dex
shows 'Ldev/tfliteoprunner/test/RunnerInstrumentation;' unzip -p "$test" classes.dex
unzip -p "$app" lib/arm64-v8a/librunner.so | cmp - "$SCRATCH/arm64-v8a/runner"
unzip -p "$app" lib/arm64-v8a/liblitert-lm.so | cmp - "$SCRATCH/arm64-v8a/liblitert-lm.so"
for zip in testdata/*.zip; do unzip -p "$app" "assets/cases/${zip##*/}" | cmp - "$zip"; done

step "the instrumentation on the JVM"
# A bundle for this machine, made of the build that the other checks use too.
bundle=$SCRATCH/host
cargo run --locked --quiet -- runtime fetch --output="$bundle"
cp "${CARGO_TARGET_DIR:-target}/debug/runner" testdata/*.zip "$bundle/"
classpath=$SCRATCH/classes$(printf ':/usr/share/java/%s.jar' junit4 hamcrest guava \
  com.android.json com.android.tools.common com.android.tools.ddms.ddmlib)
javac -cp "$classpath" -d "$SCRATCH/classes" android/tests/*.java \
  android/instrumentation/src/{EventTranslator,Options,RunnerProcess,StatusReporter}.java
tests=(TestdataTest)
if have_shared "the instrumentation's tests on judge.zip"; then tests+=(JudgeTest); fi
java -cp "$classpath" -Djava.io.tmpdir="$SCRATCH" -Drunner="$bundle/runner" -Dtestdata=testdata \
  -Djudge="$SHARED/judge.zip" org.junit.runner.JUnitCore "${tests[@]/#/dev.tfliteoprunner.test.}"

step "the farm job files"
.ci/rigs/device-lab.sh python3 -B android/tests/check_jobs.py "$bundle"
