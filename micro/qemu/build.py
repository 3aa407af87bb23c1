"""Runs a build while no other runs in the same folder.

Usage: build.py FOLDER COMMAND...

It prints a line every few seconds, because the runner gives up on a command that stays silent.
"""

import fcntl
import subprocess
import sys
import threading
import time
from pathlib import Path


def report_progress() -> None:
    began = time.monotonic()
    while True:
        time.sleep(5)
        print(f"building the firmware, for {time.monotonic() - began:.0f} s so far")


def main(folder: Path, command: list[str]) -> int:
    threading.Thread(target=report_progress, daemon=True).start()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.call(command, cwd=folder)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
