# Firebase Test Lab. From the repository's root, after android/build.sh and android/apk.sh:
#   gcloud firebase test android run android/farms/firebase.yaml:ops
# See docs/farms.md.
ops:
  type: instrumentation
  app: dist/apk/app.apk
  test: dist/apk/test.apk
  test-runner-class: dev.tfliteoprunner.test.RunnerInstrumentation
  # The orchestrator only works with AndroidJUnitRunner.
  use-orchestrator: false
  # `gcloud firebase test android models list` shows the choices. The APK must have the model's ABI.
  device:
    - model: MediumPhone.arm
      version: "34"
  timeout: 30m
  # results.jsonl is copied from here to the results bucket.
  directories-to-pull:
    - /sdcard/Android/media/dev.tfliteoprunner
  auto-google-login: false
  performance-metrics: false
  record-video: false

ops-xnnpack:
  include: [ops]
  environment-variables:
    runner.kernels: xnnpack
