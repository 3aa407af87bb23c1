<?xml version="1.0" encoding="utf-8"?>
<!-- Tradefed: runs a bundle as a GoogleTest binary. See docs/farms.md. -->
<configuration description="TFLite op tests">
  <target_preparer class="com.android.tradefed.targetprep.PushFilePreparer">
    <!-- The key is a copy of dist/ABI among the build's test cases, or an absolute path. Every zip under the
         device's folder is run, so it must not be the one in which `runner adb` keeps its files. -->
    <option name="push-file" key="tflite-op-runner" value="/data/local/tmp/tflite-op-bundle" />
    <option name="post-push" value="chmod 755 /data/local/tmp/tflite-op-bundle/runner" />
    <option name="cleanup" value="true" />
  </target_preparer>

  <test class="com.android.tradefed.testtype.GTest">
    <!-- GTest joins these two into the path that it runs. If nothing is there, it runs nothing and only warns. -->
    <option name="native-test-device-path" value="/data/local/tmp/tflite-op-bundle" />
    <option name="module-name" value="runner" />
    <!-- The collector deletes this folder once it has pulled it, and a retry needs it again. -->
    <option name="before-test-cmd" value="mkdir -p /data/local/tmp/tflite-op-results" />
    <option name="native-test-flag" value="--format=gtest" />
    <option name="native-test-flag" value="--zip_files_dir=/data/local/tmp/tflite-op-bundle" />
    <option name="native-test-flag" value="--results=/data/local/tmp/tflite-op-results/results.jsonl" />
    <!-- For the whole run. The runner has its own deadline for each case. -->
    <option name="native-test-timeout" value="30m" />
  </test>

  <metrics_collector class="com.android.tradefed.device.metric.FilePullerLogCollector">
    <option name="directory-keys" value="/data/local/tmp/tflite-op-results" />
    <option name="collect-on-run-ended-only" value="true" />
  </metrics_collector>
</configuration>
