#!/usr/bin/env python3
"""Usage: ci_job.py github|gitlab [--commands]

Prints the manual's CI job for a service, or only its shell commands.
"""

import re
import sys
from pathlib import Path

import yaml

PAGE = Path(__file__).parents[1] / "docs/schedulers.md"


def main(service: str, only_commands: bool) -> None:
    github, gitlab = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)
    if not only_commands:
        print({"github": github, "gitlab": gitlab}[service], end="")
    elif service == "github":
        steps = yaml.safe_load(github)["jobs"]["kernels"]["steps"]
        print(*(step["run"] for step in steps if "run" in step), sep="\n")
    else:
        job = yaml.safe_load(gitlab)["kernels"]
        print(*job["script"], *job["after_script"], sep="\n")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], "--commands" in sys.argv)
