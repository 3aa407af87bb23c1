#!/usr/bin/env python3
"""Runs ONNX's node suite under ONNX's own Python runner, on onnxruntime.

usage: onnx_python.py [--list]

This is the benchmark's baseline. It prints how many cases ended in each way and,
with --list, each case that did not pass. It needs the packages onnx and onnxruntime.
"""

import os
import sys
import unittest
from importlib import import_module
from typing import Any


def node_cases() -> unittest.TestSuite:
    # These are read on import. The runner under comparison sets the same two.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("ALLOW_RELEASED_ONNX_OPSET_ONLY", "0")
    import_module("onnxruntime").set_default_logger_severity(4)
    backend = import_module("onnxruntime.backend")
    runner = import_module("onnx.backend.test").BackendTest(backend, __name__)
    tests: Any = runner.test_cases["OnnxBackendNodeModelTest"]
    return unittest.TestSuite(
        tests(name) for name in dir(tests) if name.endswith("_cpu")
    )


def main(arguments: list[str]) -> int:
    if arguments not in ([], ["--list"]):
        sys.exit(__doc__)
    result = unittest.TestResult()
    node_cases().run(result)
    ended = {
        "mismatch": result.failures,
        "error": result.errors,
        "skipped": result.skipped,
    }
    if arguments:
        for outcome, cases in ended.items():
            for case, why in cases:
                print(
                    outcome,
                    case.id().rpartition(".")[2],
                    repr(why.strip()[-300:]),
                    sep="\t",
                )
    counts = {outcome: len(cases) for outcome, cases in ended.items()}
    passed = result.testsRun - sum(counts.values())
    print(
        f"{result.testsRun} cases: {passed} pass",
        *(f"{n} {w}" for w, n in counts.items()),
        sep=", ",
    )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
