"""Checks that the tflitec backend agrees with the default one on every case that it supports.

usage: agree.py DEFAULT.jsonl TFLITEC.jsonl
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

# Equal errors show that the values agree, and not only the outcomes.
FIELDS = ("outcome", "verdict", "differences", "max_error", "max_error_steps")
LIMIT = re.compile(r"the tflitec crate cannot ([a-z ]+) \(")
LEAST_SUPPORTED = 0.95


def read_cases(path: str) -> dict[str, dict[str, Any]]:
    events = [json.loads(line) for line in Path(path).read_text().splitlines()]
    if events[-1].get("missing") != 0:
        sys.exit(f"{path} is not a complete run")
    return {event["test"]: event for event in events if event["event"] == "case"}


def main(default_path: str, linked_path: str) -> int:
    default, linked = read_cases(default_path), read_cases(linked_path)
    if default.keys() != linked.keys():
        sys.exit("the two runs have different cases")
    limits: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    differing = 0
    for test, case in linked.items():
        limit = LIMIT.search(case.get("message", ""))
        if limit and case["outcome"] == "unsupported":
            limits[limit[1]] += 1
            continue
        outcomes[case["outcome"]] += 1
        got, expected = (
            [side.get(field) for field in FIELDS] for side in (case, default[test])
        )
        if got != expected:
            differing += 1
            print(
                f"{case['name']}: {got}, and by default {expected}: {case.get('message')}"
            )
    supported = outcomes.total()
    print(
        f"tflitec supports {supported} of {len(linked)} cases, and {differing} of those differ"
    )
    print(f"outcomes: {dict(outcomes)}\nthe crate cannot: {dict(limits)}")
    return 1 if differing or supported < LEAST_SUPPORTED * len(linked) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
