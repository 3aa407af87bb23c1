#!/usr/bin/env python3
"""Compares a microcontroller's results with those that a simpler driver got.

usage: check_micro.py RESULTS.jsonl TABLE.tsv

That driver could not resize, so the cases that it refused may have any outcome.
"""

import json
import sys
from pathlib import Path

WRONG = {"mismatch", "crash"}


def main(results: str, table: str) -> int:
    events = [json.loads(line) for line in Path(results).read_text().splitlines()]
    outcomes = {
        (event["suite"], event["name"]): event["outcome"]
        for event in events
        if event["event"] == "case"
    }
    rows = [line.split("\t") for line in Path(table).read_text().splitlines()[1:]]
    problems = 0
    for suite, name, expected in rows:
        outcome = outcomes.get((suite, name))
        allowed = {"pass": {"pass"}, "mismatch": WRONG, "crash": WRONG}.get(expected)
        if outcome is None or (allowed and outcome not in allowed):
            problems += 1
            print(f"{name}: {outcome}, expected {expected}")
    passed = list(outcomes.values()).count("pass")
    print(f"{len(rows)} cases, {passed} pass, {problems} differ")
    return 1 if problems or not rows else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
