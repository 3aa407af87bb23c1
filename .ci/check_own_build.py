#!/usr/bin/env python3
"""Usage: check_own_build.py RUNNER BROKEN_LIBRARY

Spoils, one at a time, each kernel that has a known fault. The run must be red, and at most a tenth of that
kernel's cases may be excused.
"""

import json
import os
import subprocess
import sys
from typing import Any

from ai_edge_litert.schema_py_generated import BuiltinOperator

TF_LITE_TYPES = {
    "float32": 1,
    "int32": 2,
    "uint8": 3,
    "int64": 4,
    "string": 5,
    "bool": 6,
    "int16": 7,
    "complex64": 8,
    "int8": 9,
    "float16": 10,
    "float64": 11,
    "uint64": 13,
    "uint32": 16,
    "uint16": 17,
    "int4": 18,
    "bfloat16": 19,
}


def cases(runner: str, *flags: str, **environment: str) -> list[dict[str, Any]]:
    run = subprocess.run(
        [runner, "conformance", "--format=jsonl", "--shrink_time=0", *flags],
        env=os.environ | environment,
        capture_output=True,
        check=False,
    )
    events = map(json.loads, run.stdout.splitlines())
    return [event for event in events if event["event"] == "case"]


def main(runner: str, library: str) -> int:
    kernels = {
        (case["suite"].upper(), case["classes"]["type"])
        for case in cases(runner)
        if "bug" in case and case["suite"] not in ("graphs", "custom", "catalogue")
        # An op has no kernel for a type beyond its limits.
        if case["classes"].get("beyond") != "type"
    }
    too_lenient = 0
    for op, main_type in sorted(kernels):
        for how in ("wrong", "crash"):
            broken = cases(
                runner,
                f"--runtime={library}",
                f"--ops={op}",
                f"--types={main_type}",
                BROKEN_OP=str(getattr(BuiltinOperator, op)),
                BROKEN_HOW=how,
                BROKEN_TYPE=str(TF_LITE_TYPES[main_type]),
            )
            verdicts = [case["verdict"] for case in broken]
            excused = verdicts.count("known_bug")
            if "failed" not in verdicts or excused > len(verdicts) / 10:
                print(f"{main_type} {op}, {how}: {excused} of {len(verdicts)} excused")
                too_lenient += 1
    print(f"{len(kernels)} kernels were spoilt in two ways; {too_lenient} got away")
    return int(too_lenient > 0 or not kernels)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
