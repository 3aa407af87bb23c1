"""Writes examples as a zip whose bytes depend on the examples alone."""

import re
import stat
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .samplers import Array
from .spec import format_spec

# Upstream's harness needs a slash in each label, and unzips, so names must fit a file system.
_FOLDER = "optest"
_SPEC_SUFFIX = "_tests.txt"
_LONGEST_STEM = 255 - len(_SPEC_SUFFIX)
_UNIX = 3


@dataclass(frozen=True)
class Example:
    """A finished case. Tensors are keyed by signature name, with the values that the spec holds."""

    label: str
    model: bytes
    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]


def _check_test_names(examples: Iterable[Example]) -> None:
    """GoogleTest aborts upstream's harness if two labels differ only in punctuation."""
    labels: dict[str, str] = {}
    for example in examples:
        name = re.sub(r"\W", "_", example.label, flags=re.ASCII)
        if name in labels:
            raise ValueError(
                f"{labels[name]} and {example.label} have the same test name; change a parameter"
            )
        labels[name] = example.label


def _entries(op_name: str, examples: Iterable[Example]) -> dict[str, bytes]:
    entries: dict[str, bytes] = {}
    manifest = ""
    for number, example in enumerate(sorted(examples, key=lambda e: e.label), start=1):
        fits = len(example.label.encode()) <= _LONGEST_STEM
        stem = example.label if fits else f"{op_name}_{number}"
        path = f"{_FOLDER}/{stem}"
        manifest += f"{path}\n" if fits else f"{path} {_FOLDER}/{example.label}\n"
        spec = format_spec(f"{stem}.bin", example.inputs, example.outputs)
        entries[f"{path}.bin"] = example.model
        entries[path + _SPEC_SUFFIX] = spec.encode()
    return {"manifest.txt": manifest.encode(), **entries}


def write_zip(path: Path, examples: list[Example]) -> None:
    """Replaces `path` in one step, so that an interrupted run leaves no half-written zip."""
    _check_test_names(examples)
    partial = path.with_suffix(".partial")
    try:
        with zipfile.ZipFile(partial, "w") as archive:
            for name, data in _entries(path.stem, examples).items():
                entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
                entry.create_system = _UNIX
                entry.external_attr = (stat.S_IFREG | 0o644) << 16
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=9)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
