"""Checks the farm job files against the APKs' sources, and runs Tradefed's commands.

Usage, inside .ci/rigs/device-lab.sh: check_jobs.py BUNDLE
BUNDLE is a bundle for this machine, which the lab's devices can run.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import yaml  # type: ignore[import-untyped,unused-ignore]

ANDROID = Path(__file__).resolve().parent.parent
NAMESPACE = "{http://schemas.android.com/apk/res/android}"
INSTRUMENTATION = next(
    ElementTree.parse(ANDROID / "instrumentation/AndroidManifest.xml").iter(
        "instrumentation"
    )
).attrib
OUTPUT_FOLDER = "/sdcard/Android/media/" + INSTRUMENTATION[NAMESPACE + "targetPackage"]


def check_firebase() -> None:
    job = yaml.safe_load((ANDROID / "farms/firebase.yaml").read_text())["ops"]
    assert job["test-runner-class"] == INSTRUMENTATION[NAMESPACE + "name"]
    assert job["directories-to-pull"] == [OUTPUT_FOLDER]
    assert job["use-orchestrator"] is False


def check_aws(logs: Path) -> None:
    spec = yaml.safe_load((ANDROID / "farms/aws-device-farm.yml").read_text())
    _, pull, verdict = spec["phases"]["test"]["commands"]
    assert f" {OUTPUT_FOLDER}/results.jsonl " in pull
    assert spec["artifacts"] == ["$DEVICEFARM_LOG_DIR"]
    for log, status in [
        ("INSTRUMENTATION_RESULT: stream=\n\nOK (49 tests)\n", 0),
        ("INSTRUMENTATION_RESULT: stream=\n\nFAILURES!!!\n", 1),
        ("INSTRUMENTATION_RESULT: shortMsg=Process crashed.\n", 1),
    ]:
        (logs / "instrument.log").write_text(log)
        environment = {**os.environ, "DEVICEFARM_LOG_DIR": str(logs)}
        judged = subprocess.run(
            ["bash", "-c", verdict], env=environment, capture_output=True, check=False
        )
        assert judged.returncode == status, log


def adb(*arguments: str) -> str:
    serial = os.environ["LAB_SERIALS"].split()[0]
    return subprocess.check_output(["adb", "-s", serial, *arguments], text=True)


def check_tradefed(bundle: str, logs: Path) -> None:
    """Does what PushFilePreparer, GTest and FilePullerLogCollector do with the options."""
    options: dict[str, list[str]] = {}
    for option in ElementTree.parse(ANDROID / "farms/AndroidTest.xml").iter("option"):
        options.setdefault(option.attrib["name"], []).append(option.attrib["value"])

    # A zip that `runner adb` has left on the device must not join the run.
    stray = "/data/local/tmp/tflite-op-runner/files"
    adb("shell", f"mkdir -p {stray} && echo broken >{stray}/old.zip")
    adb("push", f"{bundle}/.", *options["push-file"])
    for command in options["post-push"] + options["before-test-cmd"]:
        adb("shell", command)
    binary = "/".join(options["native-test-device-path"] + options["module-name"])
    output = adb("shell", binary, "--gtest_print_time", *options["native-test-flag"])
    adb("pull", *options["directory-keys"], str(logs / "pulled"))

    results = (logs / "pulled/results.jsonl").read_text().splitlines()
    start, end = json.loads(results[0]), json.loads(results[-1])
    assert (end["event"], end["exit_status"]) == ("run_end", 0), end
    assert output.count("[       OK ] ") == start["cases"] > 0, output


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_firebase()
        check_aws(Path(scratch))
        check_tradefed(sys.argv[1], Path(scratch))
