"""Usage: summarize.py CACHE

Merges the counts in CACHE/obj, writes the marked source to CACHE/report, and prints the coverage. A line counts if
the compiler made code for it in a function that the linker kept. It is covered if any instance of its template ran it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

KERNELS = "tensorflow/lite/kernels/"
# Only custom ops use these.
CUSTOM = re.compile(r"spectrogram|detection_postprocess|mfcc|numeric_verify")
REFUSAL = re.compile(
    r"KERNEL_LOG|ReportError|TFLITE_LOG|return kTfLiteError|ASSERT_FALSE|TF_LITE_FATAL|UNSUPPORTED_TYPE"
)
GROUPS = {
    "ops": r"[^/]*\.cc$",
    "optimized": r"internal/optimized/",
    "reference": r"internal/reference/",
}


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True)


def read_counts() -> dict[str, Counter[int]]:
    """How often each line of each file ran."""
    symbols = output("nm", "--defined-only", "libtensorflowlite_c.so").splitlines()
    kept = {symbol.split()[-1] for symbol in symbols}
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for notes in Path("obj").rglob("*.gcno"):
        files = json.loads(output("gcov", "--json-format", "--stdout", notes))["files"]
        for file in files:
            name = file["file"].partition(KERNELS)[2]
            if name and not CUSTOM.search(name):
                for line in file["lines"]:
                    if line.get("function_name") in kept:
                        counts[name][line["line_number"]] += line["count"]
    return counts


def refusals(source: list[str]) -> Iterator[int]:
    """The numbers of the lines that only report an error, and of the labels that lead to them."""
    continued = False
    for number, text in enumerate(source, 1):
        if continued or REFUSAL.search(text):
            yield number
            if re.match(r"\s*(default:|} else {)", source[number - 2]):
                yield number - 1
            continued = ";" not in text


def write_report(name: str, source: list[str], counts: Counter[int]) -> None:
    def mark(number: int) -> str:
        return str(counts[number] or "#####") if number in counts else "-"

    report = Path("report", name)
    report.parent.mkdir(parents=True, exist_ok=True)
    lines = (f"{mark(n):>11}:{n:5}:{text}\n" for n, text in enumerate(source, 1))
    report.write_text("".join(lines))


def main(cache: str) -> None:
    os.chdir(cache)
    shutil.rmtree("report", ignore_errors=True)
    totals: dict[str, Counter[str]] = {group: Counter() for group in GROUPS}
    for name, counts in read_counts().items():
        source = Path("src", KERNELS, name).read_text().split("\n")
        write_report(name, source, counts)
        missed = {number for number, count in counts.items() if not count}
        errors = missed & set(refusals(source))
        for group, pattern in GROUPS.items():
            if re.match(pattern, name):
                totals[group].update(
                    lines=len(counts), missed=len(missed), errors=len(errors)
                )

    print(f"Lines that never ran are marked ##### in {cache}/report")
    for group, total in totals.items():
        print(
            f"{group}: {total['missed']} of {total['lines']} lines never ran;",
            f"{total['errors']} of those report errors",
        )
    shares = {group: 1 - t["missed"] / t["lines"] for group, t in totals.items()}
    print(", ".join(f"{group} {share:.1%}" for group, share in shares.items()))


if __name__ == "__main__":
    main(sys.argv[1])
