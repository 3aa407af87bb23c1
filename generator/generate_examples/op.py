"""An op: a function that builds a graph, and the table of parameters that it is called with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from .framework import Tensor
from .graph import Graph
from .table import Params, Table

Build: TypeAlias = Callable[[Graph, Params], Tensor | list[Tensor]]


@dataclass(frozen=True)
class Op:
    name: str
    builtin: str
    """A regex for the TFLite operator under test. A model without it is not written."""
    table: Table
    build: Build


def op(builtin: str, table: Table) -> Callable[[Build], Op]:
    """Makes a function an op of the same name, less any trailing underscore."""
    return lambda build: Op(build.__name__.rstrip("_"), builtin, table, build)
