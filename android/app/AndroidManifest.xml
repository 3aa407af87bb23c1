<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android"
    package="dev.tfliteoprunner"
    android:versionCode="1"
    android:versionName="1">

  <!-- apk.sh adds minSdkVersion, from ndk-build.toml. -->
  <uses-sdk android:targetSdkVersion="34" />

  <!-- extractNativeLibs puts the runner on disk, where it can be executed. -->
  <application
      android:allowBackup="false"
      android:extractNativeLibs="true"
      android:label="tflite-op-runner" />
</manifest>
