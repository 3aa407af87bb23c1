#!/usr/bin/env python3
"""Usage: tables.py [--check]

Writes the tables of docs/faults.md from the catalogue. With --check, it only says whether they are up to date.
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ["2.9.0", "2.14.1", "2.17.1", "2.21.0", "2.22.0", "2.23.0", "LiteRT 2.4.1"]
GENERATED = r"(?s)(?<=<!-- Written by .ci/faults/tables.py. -->\n).*(?=<!-- End. -->)"
Fault = dict[str, Any]


def releases(fault: Fault) -> str:
    seen, first = fault["seen_in"], RELEASES.index(fault["seen_in"][0])
    is_unbroken = len(seen) > 2 and seen == RELEASES[first : first + len(seen)]
    return f"{seen[0]} to {seen[-1]}" if is_unbroken else ", ".join(seen)


def row(fault: Fault) -> list[str]:
    where = fault.get("api") or fault.get("culprit") or ", ".join(fault["kernels"])
    marks = "†" * ("depends_on_cpu" in fault) + "‡" * (
        "stray_memory" in fault.get("damage", {})
    )
    return [
        f"`{fault['id']}`",
        fault["title"],
        fault["example"],
        f"{where} {marks}".strip(),
        releases(fault),
        fault.get("fixed_in", ""),
        fault["witness"],
    ]


def table(heading: str, faults: list[Fault]) -> str:
    columns = [
        "fault",
        "what happens",
        "example",
        "kernels",
        "seen in",
        "fixed in",
        "witness",
    ]
    rows = [columns, ["---"] * len(columns), *map(row, faults)]
    return f"\n### {heading}\n\n" + "".join(f"| {' | '.join(r)} |\n" for r in rows)


def tables(faults: list[Fault]) -> str:
    on_gpu = [fault for fault in faults if fault.get("culprit") == "gpu"]
    on_cpu = [fault for fault in faults if fault not in on_gpu]
    headings = {
        "wrong": "Wrong on ordinary data",
        "crash": "Crashes on ordinary data",
        "edge": "Edge cases",
    }
    text = (
        f"\nThere are {len(on_cpu)} faults on the CPU, and {len(on_gpu)} on the GPU.\n"
    )
    for severity, heading in headings.items():
        text += table(heading, [f for f in on_cpu if f["severity"] == severity])
    return text + table("Wrong on the GPU accelerator", on_gpu) + "\n"


def main(is_check: bool) -> str | None:
    page = ROOT / "docs/faults.md"
    faults = tomllib.loads((ROOT / "src/catalogue/faults.toml").read_text())["fault"]
    text, count = re.subn(GENERATED, lambda _: tables(faults), page.read_text())
    if count != 1:
        return f"{page} has lost the comments around its tables"
    if is_check:
        return (
            None
            if text == page.read_text()
            else f"{page} is out of date; run {__file__}"
        )
    page.write_text(text)
    return None


if __name__ == "__main__":
    sys.exit(main("--check" in sys.argv))
