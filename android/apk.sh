#!/usr/bin/env bash
# Usage: android/apk.sh [--dist=DIR] [ABI...]
#
# Packs the Android bundles that android/build.sh left in DIR (default: dist; every ABI there) as
# DIR/apk/app.apk and DIR/apk/test.apk, both signed with the key DIR/apk/debug.keystore.
#
# It uses a JDK (JAVA_HOME, Android Studio's, or the one on PATH) and the Android SDK
# (ANDROID_HOME). Without an SDK it takes aapt, zipalign and apksigner from PATH, and the files that
# ANDROID_JAR, DX_JAR and FRAMEWORK_RES name.
# shellcheck disable=SC2154,SC2119 # read_config sets the settings, and needs no argument
# shellcheck source=android/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

dist=$root/dist
abis=()
for argument; do
  case $argument in
  --dist=?*) dist=${argument#*=} ;;
  -h | --help) usage && exit ;;
  -*) die "unknown option $argument; see $0 --help" ;;
  *) abis+=("$argument") ;;
  esac
done

# Sets android_jar, framework_res and, where there is no d8, dx_jar.
find_tools() {
  local jdk sdk build_tools tool missing=()
  # Android Studio has a JDK of its own, which is not on PATH. On a Mac, the javac that is may be only a stub.
  for jdk in "$JAVA_HOME" "/Applications/Android Studio.app/Contents/jbr/Contents/Home" /opt/android-studio/jbr; do
    if [[ $jdk && -x $jdk/bin/javac ]]; then
      export JAVA_HOME=$jdk PATH=$jdk/bin:$PATH
      break
    fi
  done
  sdk=$(find_sdk)
  if [[ $sdk && -z $DX_JAR ]]; then build_tools=$(newest "$sdk"/build-tools/*/d8); fi
  if [[ -x $build_tools ]]; then
    PATH=${build_tools%/*}:$PATH
    android_jar=${ANDROID_JAR:-$(newest "$sdk"/platforms/android-*/android.jar)}
    framework_res=$android_jar
  else
    android_jar=${ANDROID_JAR:-/usr/lib/android-sdk/platforms/android-23/android.jar}
    framework_res=${FRAMEWORK_RES:-/usr/share/android-framework-res/framework-res.apk}
    dx_jar=${DX_JAR:-/usr/share/java/com.android.dx.jar}
    [[ -f $dx_jar ]] || missing+=("d8 or dx")
    [[ -f $framework_res ]] || missing+=(framework-res.apk)
  fi
  [[ -f $android_jar ]] || missing+=(android.jar)
  for tool in javac jar keytool aapt zipalign apksigner; do
    command -v "$tool" >/dev/null || missing+=("$tool")
  done
  ((${#missing[@]} == 0)) || die "missing: $(printf '%s; ' "${missing[@]}")either" \
    "  - install a JDK, run: sdkmanager 'build-tools;35.0.0' 'platforms;android-35', and set ANDROID_HOME, or" \
    "  - on Debian 12, run: .ci/rigs/debian-sdk.sh android/apk.sh"
}

# The names of a bundle's archives, with their checksums.
list_cases() {
  local file
  for file in "$1"/*; do
    case ${file##*/} in
    runner | lib*.so) ;;
    *) printf '%s %s\n' "$(cksum <"$file")" "${file##*/}" ;;
    esac
  done
}

# An app may only execute files of its native library folder, and those must be named lib*.so.
stage_bundle() {
  local bundle=$dist/$1 files=$work/app/files file libraries
  [[ -f $bundle/runner ]] || die "there is no $bundle/runner; run: android/build.sh $1"
  libraries=("$bundle"/lib*.so)
  [[ ${libraries[0]} ]] || die "$bundle has no runtime; run: android/build.sh $1 --runtime=LIB"
  [[ $(list_cases "$bundle") == "$(list_cases "$dist/${abis[0]}")" ]] ||
    die "$bundle and $dist/${abis[0]} hold different cases, and an APK carries one set;" \
      "build them together: android/build.sh ${abis[*]}"
  mkdir -p "$files/lib/$1" "$files/assets/cases"
  for file in "$bundle"/*; do
    case ${file##*/} in
    runner) cp "$file" "$files/lib/$1/librunner.so" ;;
    lib*.so) cp "$file" "$files/lib/$1/" ;;
    *) cp -f "$file" "$files/assets/cases/" ;;
    esac
  done
}

# build_apk SOURCE_FOLDER NAME. The instrumentation runs in the app's process and uses its classes.
build_apk() {
  local source=$root/android/$1 build=$work/$2
  mkdir -p "$build"/{classes,files}
  # Without -parameters, JDK 21 writes parameters with no name, on which d8 crashes up to build-tools 34.
  javac -parameters -Xlint:all,-options -source 8 -target 8 -encoding UTF-8 -bootclasspath "$android_jar" \
    -cp "$work/app/classes" -d "$build/classes" "$source"/src/*.java
  if [[ $dx_jar ]]; then
    java -cp "$dx_jar" com.android.dx.command.Main --dex --min-sdk-version="$api_level" \
      --output="$build/files/classes.dex" "$build/classes"
  else
    find "$build/classes" -name '*.class' -exec d8 --min-api "$api_level" --lib "$android_jar" \
      --classpath "$work/app/classes" --output "$build/files" {} +
  fi
  aapt package -M "$source/AndroidManifest.xml" -I "$framework_res" \
    --min-sdk-version "$api_level" -F "$build/unaligned.apk"
  # Not aapt, which leaves out some file names and inflates .gz files. Given a folder, jar would add an
  # entry for the folder itself, which the SDK's own tools never write.
  (cd "$build/files" && find . -type f -exec jar --update --no-manifest --file ../unaligned.apk {} +)
  zipalign -f 4 "$build/unaligned.apk" "$build/aligned.apk"
  apksigner sign --ks "$keystore" --ks-pass pass:android --v4-signing-enabled false \
    --out "$dist/apk/$2.apk" "$build/aligned.apk"
  printf '%s\n' "$dist/apk/$2.apk"
}

read_config
if ((${#abis[@]} == 0)); then
  for abi in "${android_abis[@]}"; do
    if [[ -d $dist/$abi ]]; then abis+=("$abi"); fi
  done
  ((${#abis[@]})) || die "$dist has no Android bundle; run android/build.sh first"
fi
find_tools
make_work_folder
for abi in "${abis[@]}"; do
  [[ " ${android_abis[*]} " == *" $abi "* ]] || die "$abi is not one of ${android_abis[*]}"
  stage_bundle "$abi"
done

# The key is kept, since a device refuses an update that another key signed.
keystore=$dist/apk/debug.keystore
mkdir -p "$dist/apk"
if [[ ! -f $keystore ]]; then
  keytool -genkeypair -keystore "$keystore" -storepass android -alias debug -keyalg RSA \
    -keysize 2048 -validity 10000 -dname 'CN=tflite-op-runner debug' &>"$work/log" ||
    die "keytool failed: $(<"$work/log")"
fi
build_apk app app
build_apk instrumentation test
