#!/usr/bin/env python3
"""Runs the commands in a page's `console` blocks, and checks what they print.

usage: run_page.py PAGE.md

A command starts with "$ ", and goes on in lines that start with ">". The lines after it
must appear in its output, in order. An ellipsis in them stands for any text. A command
for which no output is shown must succeed.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

END = "end of a command, with status "


def read_steps(page: str) -> list[tuple[str, list[str]]]:
    steps = []
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            first, *rest = step.splitlines()
            command = [first, *(line[2:] for line in rest if line.startswith(">"))]
            steps.append(("\n".join(command), rest[len(command) - 1 :]))
    return steps


def first_missing(shown: list[str], printed: str) -> str | None:
    lines = iter(printed.splitlines())
    for line in (line for line in shown if line != "…"):
        pattern = ".*".join(map(re.escape, line.split("…")))
        if not any(re.fullmatch(pattern, printed_line) for printed_line in lines):
            return line
    return None


def main(page: str) -> int:
    steps = read_steps(Path(page).read_text())
    script = "".join(f"{command}\necho {END}$?\n" for command, _ in steps)
    # The page shows what a terminal gets, which `script` provides.
    shell = f"NO_COLOR=1 TERM=dumb bash -c {shlex.quote(script)}"
    run = ["script", "--quiet", "--command", shell, "/dev/null"]
    output = subprocess.run(run, stdout=subprocess.PIPE, text=True, check=False).stdout
    results = re.findall(f"(.*?){END}(\\d+)", output, re.DOTALL)
    for (command, shown), (printed, status) in zip(steps, results, strict=True):
        missing = first_missing(shown, printed)
        if missing or (not shown and status != "0"):
            print(f"{printed}\n{page}: `{command}` exited {status}; missing: {missing}")
            return 1
    print(f"{page}: {len(steps)} commands do what the page says")
    return 0 if steps else 1


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
