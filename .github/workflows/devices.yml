# Runs the runner on emulated devices and drafts a release with bundles and wheels. See docs/targets.md.
name: devices

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

jobs:
  cross-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      TARGET: aarch64-unknown-linux-gnu
    steps:
      - uses: actions/checkout@v5
      - run: cargo install --locked cross --git https://github.com/cross-rs/cross --rev 8c1a8aa4b661711f4b7b6ac07c2e8929ce2f7d27
      - name: Fetch the arm64 runtime
        run: |
          library=$(cargo run --locked --quiet -- runtime fetch --platform=linux-arm64 --output="$RUNNER_TEMP/runtime")
          echo "TFLITE_RUNTIME=$library" >>"$GITHUB_ENV"
      # The tests in tests/ start the runner, and under qemu-user one ARM program cannot exec another.
      - run: cross test --locked --target "$TARGET" --lib
      - run: cross run --locked --target "$TARGET" -- testdata --timeout=300

  android-emulator:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - name: Build the bundle and the APKs
        run: |
          rustup target add x86_64-linux-android
          cargo build --locked
          android/build.sh --profile=release x86_64
          android/apk.sh
      # The emulator refuses to start with less than 7.4 GB free, and a hosted runner promises 14 GB in all.
      - name: Make room for the emulator
        run: |
          mv target/debug/runner "$RUNNER_TEMP/"
          sudo rm -rf target /usr/share/dotnet /usr/local/.ghcup "$ANDROID_HOME/ndk"
          df -h "$HOME"
      - name: Let the emulator use KVM
        run: sudo chmod a+rw /dev/kvm
      - uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: 34
          arch: x86_64
          # Each line runs in a shell of its own. `am instrument` exits with 0 whatever happened.
          script: |
            "$RUNNER_TEMP/runner" adb testdata --results=emulator.jsonl
            adb install dist/apk/app.apk
            adb install dist/apk/test.apk
            adb shell am instrument -r -w dev.tfliteoprunner.test/.RunnerInstrumentation >instrument.log
            grep -E '^OK \([0-9]+ tests?\)' instrument.log
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: emulator-results
          path: |
            emulator.jsonl
            instrument.log

  bundles:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        abi: [arm64-v8a, armeabi-v7a, x86_64, linux-arm64, linux-armv7, linux-riscv64, linux-x86_64]
    env:
      ABI: ${{ matrix.abi }}
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust's target
        run: |
          target=''
          eval "$(python3 android/config.py ndk-build.toml "$ABI")"
          rustup target add "$target"
      - run: android/build.sh "$ABI"
      # A tar keeps the binary's mode, which an artifact's zip loses.
      - run: tar -C dist -czf "tflite-op-runner-$ABI.tar.gz" "$ABI"
      - uses: actions/upload-artifact@v4
        with:
          name: bundle-${{ matrix.abi }}
          path: tflite-op-runner-*.tar.gz
          if-no-files-found: error

  wheels:
    needs: bundles
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          # Zig links against the glibc that the tag names, and not against this machine's.
          - { os: ubuntu-24.04, options: --zig --compatibility=manylinux_2_27 }
          - { os: ubuntu-24.04-arm, options: --zig --compatibility=manylinux_2_27 }
          - { os: macos-15, options: "" }
          - { os: windows-2025, options: "" }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          pattern: bundle-{arm64-v8a,linux-arm64,linux-armv7}
          merge-multiple: true
      - run: |
          mkdir dist
          for bundle in *.tar.gz; do tar -C dist -xzf "$bundle"; done
          pip install 'maturin[zig]'
          scripts/build-wheel.sh dist --profile=dist ${{ matrix.options }}
          pip install dist/wheels/*.whl
          runner testdata/add.zip --format=pretty
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/wheels/*.whl
          if-no-files-found: error

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [cross-test, android-emulator, bundles, wheels]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: "{bundle,wheel}-*"
          merge-multiple: true
      - name: Draft a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz *.whl >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz *.whl SHA256SUMS
