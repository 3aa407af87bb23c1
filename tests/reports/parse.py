"""Prints a JUnit file's test cases, or a CSV file's rows, as JSON, using Python's own parsers."""

import csv
import json
import sys
from pathlib import Path
from xml.etree import ElementTree


def junit(path: Path) -> list[dict[str, str]]:
    root = ElementTree.parse(path).getroot()
    for element in [root, *root.iter("testsuite")]:
        for total, tag in [
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
        ]:
            assert int(element.attrib[total]) == len(list(element.iter(tag))), total
    return [
        {
            **case.attrib,
            "suite": suite.attrib["name"],
            "result": next(
                (child.tag for child in case if child.tag != "system-out"), "pass"
            ),
            "text": "".join(case.itertext()),
        }
        for suite in root.iter("testsuite")
        for case in suite.iter("testcase")
    ]


def main(path: Path) -> None:
    with path.open(newline="", encoding="utf-8") as file:
        rows = (
            list(csv.DictReader(file, strict=True))
            if path.suffix == ".csv"
            else junit(path)
        )
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
