"""Parameter tables, and the case names that their rows give."""

import enum
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

Params: TypeAlias = Mapping[str, Any]


class DType(enum.Enum):
    """An element type. Its value is numpy's name for it, and it prints as TensorFlow's do."""

    F32 = "float32"
    I8 = "int8"
    I16 = "int16"
    I32 = "int32"
    I64 = "int64"
    U8 = "uint8"
    BOOL = "bool"
    STRING = "string"

    def __repr__(self) -> str:
        return f"tf.{self.value}"


F32, I8, I16, I32, I64, U8, BOOL, STRING = DType


class Table:
    """One row of parameters per case. `a + b` has the rows of both, `a * b` every pairing."""

    def __init__(self, rows: Iterable[Params]) -> None:
        self._rows = tuple(rows)

    def __iter__(self) -> Iterator[Params]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __add__(self, other: "Table") -> "Table":
        return Table([*self, *other])

    def __mul__(self, other: "Table") -> "Table":
        # Unlike `|`, `dict` refuses a parameter that both sides set.
        return Table(dict(**left, **right) for left in self for right in other)


def rows(names: str, *values: Iterable[object]) -> Table:
    """Parameters that vary together: `rows("shape axis", ([3], 0), ([2, 3], 1))`."""
    return Table(dict(zip(names.split(), row, strict=True)) for row in values)


def grid(**axes: Iterable[object]) -> Table:
    """Every combination: `grid(dtype=[F32, I32], axis=[0, 1])` has four rows."""
    return rows(" ".join(axes), *itertools.product(*axes.values()))


def row(**params: object) -> Table:
    """A table of one row."""
    return Table([params])


def label(op_name: str, params: Params) -> str:
    """A case's name, spelt as upstream spells it, because filters and known bugs match on it."""
    fields = ",".join(f"{key}={params[key]!r}" for key in sorted(params))
    return f"{op_name}_{fields}".replace(" ", "")
