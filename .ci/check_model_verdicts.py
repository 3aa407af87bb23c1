"""Checks `runner MODEL` on real models: check_model_verdicts.py RUNNER DELEGATE MEDIAPIPE SCRATCH."""

import random
import sys
from pathlib import Path

from check_models import CANNOT_LOAD, Checks, Model, require

PLACES_PER_MODEL = 10


def names_spoiled_op(checks: Checks, path: Path, op: int) -> bool:
    name = Model(path.read_bytes()).output_name(op)
    (case,) = checks.run(
        path,
        f"--external_delegate_path={checks.delegate}",
        f"--external_delegate_options=fault:scaled;by:0.01;tensor:{name}",
        "--trials=1",
        "--shrink_time=0",
    )
    found = case.get("localized", {}).get("index")
    if found != op:
        print(f"{path.stem}: spoiled op {op}, found {found}")
    return bool(found == op)


def main() -> None:
    runner, delegate, mediapipe, scratch = sys.argv[1:]
    checks = Checks(runner, delegate, Path(scratch))
    places = random.Random(1)
    named: list[bool] = []
    for path in sorted(Path(mediapipe).rglob("*.tflite")):
        if path.stem in CANNOT_LOAD:
            (case,) = checks.run(path, "--trials=1", status=3)
            unjudged = case["model_check"]["unjudged"]
            require(all(op["why"] == "the library lacks it" for op in unjudged), case)
            continue
        for kernels in ("builtin", "xnnpack"):
            checks.run(path, f"--kernels={kernels}", status=0)
        model = Model(path.read_bytes())
        ops = list(filter(model.can_be_scaled, range(len(model.ops))))
        for op in places.sample(ops, PLACES_PER_MODEL):
            named.append(names_spoiled_op(checks, path, op))
    print(f"{sum(named)} of {len(named)} spoiled runs are red, and name the op")
    require(sum(named) >= 0.95 * len(named), "that is too few")


if __name__ == "__main__":
    main()
