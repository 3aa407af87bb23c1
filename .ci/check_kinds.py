#!/usr/bin/env python3
"""Usage: check_kinds.py RUNNER PATH...

Every kind of builtin op in these suites and models must be one that `conformance` draws. A kind is an op, its version,
its types, and which of its operands are constant or absent.
"""

import json
import subprocess
import sys


def kinds(runner: str, paths: list[str]) -> set[str]:
    command = [runner, "coverage", *paths, "--format=json", "--probe=false"]
    ops = json.loads(subprocess.check_output(command))["ops"]
    return {
        f"{op} {version} {operands}"
        for op, coverage in ops.items()
        for operands, versions in coverage["kinds"].items()
        for version in versions
    }


def main(runner: str, paths: list[str]) -> str | None:
    written = kinds(runner, paths)
    missing = sorted(written - kinds(runner, ["conformance"]))
    print(f"{len(written) - len(missing)} of {len(written)} kinds of op are drawn")
    advice = "add these lines to crates/generate/src/written.txt:"
    return "\n".join([advice, *missing]) if missing else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else __doc__)
