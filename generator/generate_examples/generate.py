"""Makes one op's zip, and reports the cases that could not be made."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from .archive import write_zip
from .example import make_example
from .op import Op
from .table import label

_STDERR = 2


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """The converter's C++ logs for every model, at any log level. Its errors are raised."""
    saved = os.dup(_STDERR)
    try:
        with open(os.devnull, "w") as null:
            os.dup2(null.fileno(), _STDERR)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, _STDERR)
        os.close(saved)


def generate(op: Op, folder: Path, seed: int, verbose: bool) -> int:
    """Writes `folder/OP.zip`, and returns how many of the op's cases are missing from it."""
    examples = []
    for params in op.table:
        try:
            with contextlib.nullcontext() if verbose else _without_stderr():
                examples.append(make_example(op, params, seed))
        except Exception as error:  # TensorFlow's errors have no narrower class in common.
            cause = f"{type(error).__name__}: {error}".strip()
            cause = cause if verbose else cause.splitlines()[0]
            print(f"did not convert: {label(op.name, params)}\n  {cause}", file=sys.stderr)
    path = folder / f"{op.name}.zip"
    if examples:
        write_zip(path, examples)
        print(f"{path}: {len(examples)} of {len(op.table)} cases", flush=True)
    else:
        print(f"{path}: not written, since no case converted", file=sys.stderr)
    return len(op.table) - len(examples)
