"""Usage: confirm.py FAULTS.toml ZIP [RELEASE=LIBRARY...]

Confirms each fault in the catalogue with none of the runner's code. An entry names a witness, which computes the
probe's answer in another way. The witness must agree with the values in the zip, and a release that has the fault
must not. That is LiteRT's own Python interpreter, or else one of the given libraries.
"""

import sys
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import c_api
import numpy as np
from saved_cases import Case, Results, read_case
from witnesses import WITNESSES, in_child, run_on

PYTHON_RELEASE = "LiteRT 2.4.1"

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


def faulty_runs(
    fault: dict[str, Any], case: Case, libraries: dict[str, str]
) -> Iterator[tuple[str, Results | None]]:
    """What the releases that must show the fault give, each with its name."""
    strays = fault.get("damage", {}).get("stray_memory")
    if (
        strays
        or "depends_on_cpu" in fault
        or "api" in fault
        or fault.get("culprit") == "gpu"
    ):
        return
    kernels = fault.get("kernels", ["xnnpack"])[0]
    if PYTHON_RELEASE in fault["seen_in"]:
        poisons = "unwritten" in str(fault.get("damage"))
        threads = 4 if "threads" in str(fault["trigger"]) else 1
        yield PYTHON_RELEASE, run_on(kernels, case.model, case.inputs, poisons, threads)
    elif kernels == "builtin":
        for release in libraries.keys() & fault["seen_in"]:
            yield (
                release,
                in_child(c_api.interpret, libraries[release], case.model, case.inputs),
            )


def objection(
    fault: dict[str, Any], case: Case, libraries: dict[str, str]
) -> str | None:
    witness = fault["witness"]
    right = WITNESSES[witness](case)
    if right is None:
        return f"the witness, {witness}, cannot run it"
    stored = errors(case, case.expected, right)
    numbers = [np.abs(r[np.isfinite(r)]) for r in right if r.dtype.kind in "fc"]
    largest = max((float(n.max(initial=0)) for n in numbers), default=0)
    allowed = max(STEPS, 0.001 * largest) if case.is_quantized else SHARE * largest
    if np.abs(stored).max() > allowed:
        return f"the witness is {np.abs(stored).max()} from the stored values"
    for release, values in faulty_runs(fault, case, libraries):
        faulty = errors(case, values, right)
        is_far = np.abs(faulty).max() > MARGIN * np.abs(stored).max()
        leans = faulty.size > 1000 and abs(faulty.mean()) > 0.2 + abs(stored.mean())
        if not is_far and not leans:
            return f"{release} agrees with the witness"
    return None


def main(catalogue: Path, archive: Path, libraries: dict[str, str]) -> int:
    faults = tomllib.loads(catalogue.read_text())["fault"]
    wrong = 0
    with zipfile.ZipFile(archive) as cases:
        # The spare bytes after an output show an overrun, and no expected value has a part in that.
        for fault in (fault for fault in faults if fault["witness"] != "guard"):
            if why := objection(fault, read_case(cases, fault["id"]), libraries):
                print(f"{fault['id']}: {why}")
                wrong += 1
    print(f"{len(faults) - wrong} of {len(faults)} faults are confirmed")
    return int(wrong > 0 or not faults)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    given = dict(argument.split("=", 1) for argument in sys.argv[3:])
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), given))
