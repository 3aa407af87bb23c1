#!/usr/bin/env python3
"""Compares the outcomes in a results file with a table of expected ones.

usage: check_outcomes.py RESULTS.jsonl TABLE.tsv COLUMN
"""

import json
import sys
from pathlib import Path

Key = tuple[str, str]


def read_table(path: Path, column: str) -> dict[Key, str]:
    header, *rows = (line.split("\t") for line in path.read_text().splitlines())
    return {(row[0], row[1]): row[header.index(column)] for row in rows}


def main(results: str, table: str, column: str) -> int:
    expected = read_table(Path(table), column)
    events = [json.loads(line) for line in Path(results).read_text().splitlines()]
    problems = [] if events[-1]["event"] == "run_end" else ["the run has no end"]
    total = len(expected)
    for case in (event for event in events if event["event"] == "case"):
        want = expected.pop(
            (case["suite"], case["name"]), "no such case, or a second result"
        )
        if case["outcome"] != want:
            why = case.get("message", "").partition("\n")[0]
            problems.append(
                f"{case['name']}: {case['outcome']}, expected {want}: {why}"
            )
    problems += [f"{name}: no result" for _, name in expected]
    for problem in problems[:40]:
        print(problem)
    print(f"{Path(table).name}, {column}: {total} cases, {len(problems)} differ")
    return 1 if problems else 0


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
