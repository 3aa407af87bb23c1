"""Usage: confirm_adapter.py ADAPTER.py RESULTS.jsonl FAILURES.zip

Confirms an engine's faults with none of the runner's code. It calls the adapter on each shrunk case that gave wrong
values, and compares the result with that of LiteRT's reference kernels. At least one must be far off.
"""

import json
import runpy
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from saved_cases import Case, Results, read_case
from witnesses import in_child, run_on

# No rounding explains an error of this share of the largest value, or of this many steps.
SHARE = 0.02
STEPS = 2


def through(adapter: str, case: Case) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")
        path.write_bytes(case.model)
        invoke = runpy.run_path(adapter)["load"](str(path))
        return [output for inputs in case.inputs for output in invoke(inputs)]


def is_far(case: Case, got: np.ndarray, right: np.ndarray) -> bool:
    allowed = STEPS if case.is_quantized else SHARE * np.abs(right).max()
    return got.shape != right.shape or np.abs(got.astype(float) - right).max() > allowed


def main(adapter: str, results: str, archive: str) -> int:
    causes = json.loads(Path(results).read_text().splitlines()[-1]).get("causes", [])
    confirmed = 0
    for cause in causes:
        name = cause.get("saved", "")
        if cause["severity"] != "wrong" or not name.startswith("shrunk_"):
            continue
        with zipfile.ZipFile(archive) as cases:
            case = read_case(cases, name)
        got = in_child(through, adapter, case)
        right = run_on("reference", case.model, case.inputs)
        if got and right and any(is_far(case, *pair) for pair in zip(got, right)):
            print(
                f"{name}: {got[-1].ravel()[:8]}, and LiteRT gives {right[-1].ravel()[:8]}"
            )
            confirmed += 1
    print(f"{confirmed} of {len(causes)} causes are confirmed")
    return int(confirmed == 0)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
