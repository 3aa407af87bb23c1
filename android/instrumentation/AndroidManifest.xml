<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android"
    package="dev.tfliteoprunner.test"
    android:versionCode="1"
    android:versionName="1">

  <!-- apk.sh adds minSdkVersion, from ndk-build.toml. -->
  <uses-sdk android:targetSdkVersion="34" />

  <instrumentation
      android:name="dev.tfliteoprunner.test.RunnerInstrumentation"
      android:targetPackage="dev.tfliteoprunner" />

  <application android:label="tflite-op-runner tests" />
</manifest>
