#!/usr/bin/env python3
"""Usage: check_conformance.py CHECK FILE

Holds the output of a check against what docs/tested.md promises.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

# The figures that docs/tested.md gives.
OPS, VERSIONS, PLANTED, CAUGHT = 172, 420, 877, 876

# The percentage of each group of the kernels' lines that the default run must execute.
LEAST_LINES = {"ops": 93, "optimized": 92, "reference": 93}

# The share of the cases that a known fault may hide. Whole kernels of the reference set are wrong.
MOST_BLIND = {"builtin": 0.005, "xnnpack": 0.005, "reference": 0.0125}
# Beyond an op's limits, most faults give garbage, and no rule can describe that.
MOST_BLIND_BEYOND = 0.03

# For each real fault, the kernel set that has it, and the cases that must show it.
FAULTS = [
    ("builtin", r"sqrt_type=int8,.*scales=rounding"),
    ("builtin", r"sqrt_type=int16,.*scales=rounding"),
    ("builtin", r"resize_bilinear_type=int8,"),
    ("builtin", r"resize_bilinear_type=int16,"),
    ("builtin", r"fully_connected_type=int16,weights=int8,.*size=long,values=one_sign"),
    ("builtin", r"mean_type=int16,.*size=very_long"),
    ("builtin", r"sum_type=int16,.*size=very_long"),
    ("builtin", r"average_pool_2d_type=int16,.*size=very_long"),
    ("builtin", r"add_type=int8,.*scales=narrow"),
    ("builtin", r"add_type=uint8,.*scales=narrow"),
    ("reference", r"local_response_normalization_type=.*values=ordinary"),
    ("reference", r"sum_type=int8,"),
    ("reference", r"sum_type=int16,.*size=small"),
    ("xnnpack", r"exp_type=float32,.*values=large"),
    ("xnnpack", r"sin_type=float32,.*values=large"),
    ("xnnpack", r"cos_type=float32,.*values=large"),
]


# What the headline of a cause must say, for each of Arm NN's faults on ordinary data.
ARMNN_FAULTS = [
    ("CONV_2D", "groups"),
    ("MIRROR_PAD CONV_2D", ""),
    ("PAD", "at least 5 axes"),
    ("PAD", "int64 paddings"),
    ("TRANSPOSE_CONV", "a fused RELU"),
    ("ABS", "integers above 2^24"),
    ("LSTM", "more than 1 invoke"),
]


def could_fail(text: str) -> list[str]:
    """The suite `catalogue` is left out, since its cases are made to have the triggers."""
    start, *events = map(json.loads, text.splitlines())
    drawn = [e for e in events if e["event"] == "case" and e["suite"] != "catalogue"]
    problems = []
    for is_beyond, share in [
        (False, MOST_BLIND[start["runtime"]["kernels"]]),
        (True, MOST_BLIND_BEYOND),
    ]:
        cases = [case for case in drawn if ("beyond" in case["classes"]) == is_beyond]
        blind = sum(case.get("could_not_fail", False) for case in cases)
        side = "beyond" if is_beyond else "within"
        print(f"{blind} of {len(cases)} cases {side} the limits could not have failed")
        problems += ["that is too many"] * (blind > share * len(cases))
    return problems


def few_causes(text: str) -> list[str]:
    causes = json.loads(text.splitlines()[-1]).get("causes", [])
    print(f"{len(causes)} causes are red")
    return [] if len(causes) <= 10 else ["that is too many"]


def is_garbage_of_lstm(cause: dict[str, Any]) -> bool:
    """Arm NN's LSTM gives other values in each process, so some of its failures do not repeat and cannot be shrunk."""
    is_lstm = [op.upper() for op in cause["ops"]] == ["UNIDIRECTIONAL_SEQUENCE_LSTM"]
    return is_lstm and bool(
        re.search("ends in pass|does not fail every time", cause["remark"])
    )


def armnn(text: str) -> list[str]:
    causes = json.loads(text.splitlines()[-1])["causes"]
    print(f"{len(causes)} causes are red")
    wrong = [cause for cause in causes if cause["severity"] == "wrong"]
    return [
        *["that is too many"] * (len(causes) > 100),
        *(
            f"{cause['ops']}: {cause['remark']}"
            for cause in wrong
            if "remark" in cause and not is_garbage_of_lstm(cause)
        ),
        *(
            f"ELU is a false alarm: {cause['message']}"
            for cause in wrong
            if cause["ops"] == ["ELU"]
        ),
        *(
            f"no cause of {ops} needs {need}"
            for ops, need in ARMNN_FAULTS
            if not any(
                ops in [" ".join(cause["ops"]), *cause.get("other_ops", [])]
                and need in " ".join(cause["needs"])
                for cause in causes
            )
        ),
    ]


def every_op(text: str) -> list[str]:
    """Counts the ops with float32 results in which an ordinary case was wrong."""
    caught: dict[str, bool] = {}
    for case in map(json.loads, text.splitlines()):
        if (
            case.get("delegation", {}).get("extent") == "full"
            and case["op_kinds"][0]["types"] == "float32"
        ):
            is_caught = (
                case["outcome"] == "mismatch"
                and case["classes"].get("values") == "ordinary"
            )
            caught[case["suite"]] = caught.get(case["suite"], False) or is_caught
    missed = [op for op, is_caught in caught.items() if not is_caught]
    print(
        f"the error was caught in {len(caught) - len(missed)} of {len(caught)} ops, and not in {missed}"
    )
    return [] if len(missed) < 0.05 * len(caught) else ["that is too few"]


def coverage(text: str) -> list[str]:
    cases, ops, _, versions = map(int, re.findall(r"\d+", text)[:4])
    return (
        []
        if cases >= 20_000 and ops >= OPS and versions >= VERSIONS
        else [f"too little is reached: {text}"]
    )


def kernel_lines(text: str) -> list[str]:
    shares = dict(re.findall(r"(\w+) ([\d.]+)%", text.splitlines()[-1]))
    return [
        f"under {least}% of the lines ran in the group {group}"
        for group, least in LEAST_LINES.items()
        if float(shares[group]) < least
    ]


def mutants(text: str) -> list[str]:
    caught, planted = map(int, re.findall(r"\d+", text.splitlines()[-1]))
    return (
        []
        if planted >= PLANTED and planted - caught <= PLANTED - CAUGHT
        else [
            f"{caught} of {planted} planted bugs were caught, not {CAUGHT} of {PLANTED}"
        ]
    )


def faults(text: str) -> list[str]:
    wrong: list[tuple[str, str]] = []
    kernels = ""
    for event in map(json.loads, text.splitlines()):
        if event["event"] == "run_start":
            kernels = event["runtime"]["kernels"]
        elif event["event"] == "case" and event["outcome"] == "mismatch":
            wrong.append((kernels, event["name"]))
    return [
        f"no case like {pattern} is wrong on the {wanted} kernels"
        for wanted, pattern in FAULTS
        if not any(
            ran_on == wanted and re.match(pattern, name) for ran_on, name in wrong
        )
    ]


def small(listing: str) -> list[str]:
    sizes: Counter[str] = Counter()
    for size, case in re.findall(r"(\d+) .* cases/(shrunk_.*cause=[0-9a-f]+)", listing):
        sizes[case] += int(size)
    large = [
        f"{case} has {size} bytes" for case, size in sizes.items() if size >= 16_000
    ]
    return large if sizes else ["no case was saved"]


def noticed(text: str) -> list[str]:
    events = map(json.loads, text.splitlines())
    outcomes = [event["outcome"] for event in events if event["event"] == "case"]
    share = outcomes.count("mismatch") / len(outcomes)
    print(f"the error was noticed in {share:.1%} of {len(outcomes)} graphs")
    return [] if share >= 0.95 else ["that is too few"]


CHECKS: dict[str, Callable[[str], list[str]]] = {
    "could-fail": could_fail,
    "few-causes": few_causes,
    "armnn": armnn,
    "every-op": every_op,
    "coverage": coverage,
    "kernel-lines": kernel_lines,
    "mutants": mutants,
    "faults": faults,
    "small": small,
    "noticed": noticed,
}

if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in CHECKS:
        sys.exit(__doc__)
    sys.exit("\n".join(CHECKS[sys.argv[1]](Path(sys.argv[2]).read_text())) or 0)
