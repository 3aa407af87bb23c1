"""The `generate_examples` command."""

import argparse
import difflib
import sys
from collections.abc import Collection, Sequence
from pathlib import Path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="generate_examples",
        description="Write TFLite op-test zips, with expected values from TensorFlow.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", help="where the zips go")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--zip_to_output",
        metavar="OP.zip",
        action="append",
        help="write only this zip; may be repeated (default: every ordinary op)",
    )
    which.add_argument("--edge_cases", action="store_true", help="write the special-value zips")
    parser.add_argument("--list", action="store_true", help="print each zip's name and case count")
    parser.add_argument("--seed", type=int, default=0, help="picks the values (default: 0)")
    parser.add_argument("--verbose", action="store_true", help="show the converter's whole output")
    return parser


def op_name(zip_name: str, known: Collection[str]) -> str:
    """The op that `--zip_to_output` names."""
    name = zip_name.removesuffix(".zip")
    if name in known:
        return name
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}.zip?" if close else "--list prints the names"
    raise ValueError(f"no op makes {zip_name!r}; {hint}")


def _run(args: argparse.Namespace) -> int:
    # Imported late: TensorFlow takes seconds to load, and --help should not need it.
    from .generate import generate
    from .ops import EDGE_OPS, OPS

    ops = EDGE_OPS if args.edge_cases else OPS
    if args.zip_to_output:
        known = {op.name: op for op in OPS + EDGE_OPS}
        ops = [known[op_name(zip_name, known)] for zip_name in args.zip_to_output]
    if args.list:
        for op in ops:
            print(f"{op.name}.zip {len(op.table)}")
        return 0
    args.folder.mkdir(parents=True, exist_ok=True)
    missing = sum(generate(op, args.folder, args.seed, args.verbose) for op in ops)
    if missing:
        print(f"error: {missing} cases did not convert; --verbose says more", file=sys.stderr)
    return 1 if missing else 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if args.folder is None and not args.list:
        parser.error("name the folder that the zips go to")
    try:
        return _run(args)
    except ModuleNotFoundError as error:
        print(f"error: {error}; `pip install ./generator` brings what it needs", file=sys.stderr)
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
    return 2
