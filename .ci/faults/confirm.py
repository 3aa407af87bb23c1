"""Usage: confirm.py CATALOGUE ZIP

Confirms each fault in the catalogue with none of the runner's code. A row names a witness, which computes the
case's answer in another way. The witness must agree with the values in the zip, and LiteRT's own Python
interpreter must not.
"""

import re
import sys
import zipfile
from pathlib import Path

import numpy as np
from saved_cases import Case, Results, read_case
from witnesses import KERNEL_SETS, WITNESSES, run_on

# A witness that computes in floats differs this much from a healthy kernel that rounds its input to 8 bits.
SHARE = 0.02
STEPS = 1.5
# The faulty kernel must be this many times further from the witness than the stored values are.
MARGIN = 2


def errors(case: Case, values: Results | None, right: Results) -> np.ndarray:
    """Each value's distance from the right one. A quantized one is measured in steps."""
    if values is None or [v.shape for v in values] != [r.shape for r in right]:
        return np.array([np.inf])
    each = [np.zeros(1)]
    for value, wanted in zip(values, right):
        if value.dtype.kind in "OS":
            each.append(np.where(value == wanted, 0, np.inf).ravel())
            continue
        value, wanted = value.astype(np.complex128), wanted.astype(np.complex128)
        is_same = (value == wanted) | (np.isnan(value) & np.isnan(wanted))
        with np.errstate(invalid="ignore"):
            difference = np.where(is_same, 0, value - wanted)
        signed = np.where(difference.imag == 0, difference.real, np.abs(difference))
        each.append(np.nan_to_num(signed, nan=np.inf, posinf=np.inf).ravel())
    return np.concatenate(each)


def objection(case: Case, kernels: list[str], witness: str) -> str | None:
    right = WITNESSES[witness](case)
    if right is None:
        return f"the witness, {witness}, cannot run it"
    stored = errors(case, case.expected, right)
    numbers = [np.abs(r[np.isfinite(r)]) for r in right if r.dtype.kind in "fc"]
    largest = max((float(n.max(initial=0)) for n in numbers), default=0)
    allowed = max(STEPS, 0.001 * largest) if case.is_quantized else SHARE * largest
    if np.abs(stored).max() > allowed:
        return f"the witness is {np.abs(stored).max()} from the stored values"
    for name in set(kernels) & set(KERNEL_SETS):
        faulty = errors(case, run_on(name, case.model, case.inputs), right)
        is_far = np.abs(faulty).max() > MARGIN * np.abs(stored).max()
        leans = faulty.size > 1000 and abs(faulty.mean()) > 0.2 + abs(stored.mean())
        if not is_far and not leans:
            return f"in Python, the {name} kernels agree with the witness"
    return None


def main(catalogue: Path, archive: Path) -> int:
    section = catalogue.read_text().split("\n## ")[1]
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", section, re.MULTILINE)
    wrong = 0
    with zipfile.ZipFile(archive) as cases:
        for name, cells in rows:
            _, _, where, *_, witness = (cell.strip() for cell in cells.split("|"))
            # The spare bytes after an output show an overrun, and no expected value has a part in that.
            if witness == "guard":
                continue
            # The marks stand for faults that this CPU, or the Python package, may not have.
            kernels = [] if where.endswith(("†", "‡")) else where.split(", ")
            if why := objection(read_case(cases, name), kernels, witness):
                print(f"{name}: {why}")
                wrong += 1
    print(f"{len(rows) - wrong} of {len(rows)} rows are confirmed")
    return int(wrong > 0 or not rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
