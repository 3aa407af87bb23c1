#!/usr/bin/env python3
"""Every link between the Markdown files leads somewhere, and the manual stays short."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MOST_WORDS = 20_000
GENERATED = re.compile(r"<!-- Written by.*?<!-- End. -->", re.DOTALL)


def anchors(page: Path) -> list[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def broken_links(page: Path) -> Iterator[str]:
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()
    ):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{page.relative_to(ROOT)} links to {path}#{anchor}, which does not exist"


def main() -> str | None:
    problems = [
        line for page in [*MANUAL, ROOT / "CHANGELOG.md"] for line in broken_links(page)
    ]
    words = sum(len(GENERATED.sub("", page.read_text()).split()) for page in MANUAL)
    print(f"the manual has {words} words")
    if words >= MOST_WORDS:
        problems.append(f"it must have under {MOST_WORDS}")
    return "\n".join(problems) or None


if __name__ == "__main__":
    sys.exit(main())
