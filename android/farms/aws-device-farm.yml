# AWS Device Farm: the test spec of an Instrumentation run of dist/apk/app.apk and dist/apk/test.apk.
# See docs/farms.md.
version: 0.1

android_test_host: amazon_linux_2

phases:
  test:
    commands:
      # Device Farm builds its report from the raw statuses, so they go through tee.
      - >-
        adb -s "$DEVICEFARM_DEVICE_UDID" shell am instrument -r -w
        "$DEVICEFARM_TEST_PACKAGE_NAME/$DEVICEFARM_TEST_PACKAGE_RUNNER" 2>&1
        | tee "$DEVICEFARM_LOG_DIR/instrument.log"
      # Before the verdict, so that a red run has its results too.
      - >-
        adb -s "$DEVICEFARM_DEVICE_UDID" pull
        /sdcard/Android/media/dev.tfliteoprunner/results.jsonl "$DEVICEFARM_LOG_DIR/results.jsonl"
      # `am instrument` exits with 0 whatever happened. Only a whole, green run prints this line.
      - >-
        grep -E '^OK \([0-9]+ tests?\)' "$DEVICEFARM_LOG_DIR/instrument.log"

artifacts:
  - $DEVICEFARM_LOG_DIR
