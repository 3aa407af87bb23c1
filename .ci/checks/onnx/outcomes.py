#!/usr/bin/env python3
"""Compares a results file with the outcomes under ONNX's Python runner.

usage: outcomes.py RESULTS.jsonl TABLE.tsv [--sample]
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

# The Python binding returns these outputs as uint8, so its runner fails them on their type.
WRONGLY_MISMATCHED = re.compile(r"test_cast_(no_saturate_)?FLOAT(16)?_to_FLOAT8E4M3FN")
# It cannot pass types that NumPy lacks, and its runner raises on one loop's sequence of scalars.
BEYOND_PYTHON = re.compile(
    r"bfloat16|float8|e4m3|e5m2|int[24]|loop16_seq_none", re.IGNORECASE
)
# These pass where the locale en_US.UTF-8 is installed.
NEEDS_LOCALE = re.compile(r"strnorm")


def allowed(name: str, in_python: str) -> set[str]:
    if WRONGLY_MISMATCHED.fullmatch(name):
        return {"pass"}
    if in_python != "error":
        return {in_python}
    may_pass = BEYOND_PYTHON.search(name) or NEEDS_LOCALE.search(name)
    return {"unsupported", "error"} | ({"pass"} if may_pass else set())


def main(results: str, table: str, is_sample: bool) -> int:
    rows = (line.split("\t") for line in Path(table).read_text().splitlines()[1:])
    expected = {(suite, name): outcome for suite, name, outcome in rows}
    events = [json.loads(line) for line in Path(results).read_text().splitlines()]
    problems = [] if events[-1]["event"] == "run_end" else ["the run has no end"]
    counts: Counter[tuple[str, str]] = Counter()
    for case in (event for event in events if event["event"] == "case"):
        name, outcome, why = case["name"], case["outcome"], case.get("message", "")
        in_python = expected.pop((case["suite"], name), "absent")
        counts[in_python, outcome] += 1
        if outcome not in allowed(name, in_python) or (outcome != "pass" and not why):
            problems.append(
                f"{name}: {outcome}, and {in_python} in the table: {why[:200]}"
            )
    if not is_sample:
        problems += [f"{name}: no result" for _, name in expected]
    if not counts["pass", "pass"]:
        problems.append("nothing passed")
    for problem in problems[:40]:
        print(problem)
    for (in_python, outcome), count in sorted(counts.items()):
        print(f"{count:5} {outcome} here, {in_python} under Python")
    print(f"{counts.total()} cases, {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[3:] not in ([], ["--sample"]):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], is_sample=len(sys.argv) > 3))
