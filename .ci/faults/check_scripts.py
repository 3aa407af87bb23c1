"""Usage: check_scripts.py FAULTS.toml RUNNER RELEASE=COMMAND...

Saves each CPU fault's probe with the first command on which it fails, and runs its `repro.py` on LiteRT's Python
package. The script must exit 1 if the catalogue lists that package. If it does not, the script must exit 0, unless the
runner finds that the probe fails there too.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

PYTHON_RELEASE = "LiteRT 2.4.1"
WRONG = "are wrong"

Fault = dict[str, Any]


def run_probe(fault: Fault, command: str, *flags: str) -> str:
    """Returns its outcome."""
    kernels = fault.get("kernels", ["xnnpack"])[0]
    words = [
        *command.split(),
        "--ops=catalogue",
        f"--gtest_filter=*_fault_{fault['id']}",
        f"--kernels={kernels}",
    ]
    words += [
        "--builtin_known_bugs=false",
        "--shrink_time=0s",
        "--timeout=5",
        "--format=jsonl",
        *flags,
    ]
    lines = subprocess.run(words, capture_output=True, check=False).stdout.splitlines()
    return next(
        (
            event["outcome"]
            for event in map(json.loads, lines)
            if event["event"] == "case"
        ),
        "none",
    )


def saved_script(fault: Fault, command: str, folder: Path) -> Path | None:
    found = folder / "found.zip"
    run_probe(fault, command, f"--save_failures={found}")
    if not found.exists():
        return None
    with zipfile.ZipFile(found) as archive:
        archive.extractall(folder)
    (report,) = folder.glob("reports/*")
    return report / "repro.py"


def verdict(fault: Fault, runner: str, commands: list[list[str]]) -> str:
    is_erratic = "depends_on_cpu" in fault or fault.get("damage", {}).get(
        "stray_memory"
    )
    is_listed = PYTHON_RELEASE in fault["seen_in"]
    with tempfile.TemporaryDirectory() as folder:
        suitable = (
            command for release, command in commands if release in fault["seen_in"]
        )
        scripts = (saved_script(fault, command, Path(folder)) for command in suitable)
        script = next(filter(None, scripts), None)
        if script is None:
            return "do not show on this machine" if is_erratic else WRONG
        run = subprocess.run(
            [sys.executable, script],
            cwd="/",
            capture_output=True,
            text=True,
            check=False,
        )
    if run.returncode == int(is_listed):
        return f"exit {run.returncode}, as the catalogue says"
    if run.returncode == 0 and is_erratic:
        return "depend on chance or on the CPU, and passed"
    outcome = run_probe(fault, f"{runner} conformance --adapter=litert")
    if run.returncode == 1 and outcome not in ("pass", "skipped", "none"):
        return "exit 1, and the runner finds that they fail there too"
    if run.returncode == 2 and outcome == "skipped":
        return "exit 2, since Python has no array for a type of theirs"
    print(
        f"{fault['id']} exits {run.returncode}, and is a {outcome}\n{run.stdout}{run.stderr[-500:]}"
    )
    return WRONG


def main(catalogue: str, runner: str, *releases: str) -> int:
    faults = tomllib.loads(Path(catalogue).read_text())["fault"]
    on_cpu = [fault for fault in faults if fault.get("culprit") != "gpu"]
    commands = [release.split("=", 1) for release in releases]
    groups = defaultdict(list)
    with ThreadPoolExecutor(2) as pool:
        for fault, words in zip(
            on_cpu, pool.map(lambda fault: verdict(fault, runner, commands), on_cpu)
        ):
            groups[words].append(fault["id"])
    for words, ids in sorted(groups.items()):
        print(len(ids), words, *([] if "catalogue says" in words else ids))
    return int(WRONG in groups or not on_cpu)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
