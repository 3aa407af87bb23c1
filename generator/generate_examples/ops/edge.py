"""Special values through the elementwise ops, and strings through the ops that move data.

A case holds one kind of value, named by `values`, so that a known bug can excuse no more than it
must. Denormals are left out: TensorFlow flushes them to zero, so it is no authority on them.
"""

import math
from collections.abc import Callable

import numpy as np

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import Op
from ..samplers import cycle
from ..table import F32, I32, I64, STRING, DType, Params, Table, grid, row
from . import layout, slicing
from .forms import DYNAMIC, FLOAT, INT8_PORTS, INT16_PORTS, PAIR_5D

_NAN, _INF = math.nan, math.inf
_HUGE = 3e38

# Vector code and its scalar tail can treat a special value differently.
# This length leaves the longest tail after vectors of 4, 8 or 16 elements.
_LENGTH = 31

_FLOATS: dict[str, list[float]] = {
    "nan": [_NAN, 0.5, _NAN],
    "infinity": [_INF, -_INF, 0.5],
    "zero": [0.0, -0.0, 0.5],
    "negative": [-1, -0.5, -2.5],
    "huge": [_HUGE, -_HUGE, 100, -100],
}
_FLOAT_PAIRS: dict[str, list[tuple[float, float]]] = {
    "nan": [(_NAN, 2), (2, _NAN), (_NAN, _NAN), (3, 2)],
    "infinity": [(_INF, 2), (-_INF, 2), (2, _INF), (2, -_INF), (3, 2)],
    "both_infinite": [(_INF, _INF), (_INF, -_INF), (-_INF, _INF), (-_INF, -_INF)],
    "by_zero": [(1, 0.0), (-1, 0.0), (1, -0.0), (3, 2)],
    "zero_by_zero": [(0.0, 0.0), (-0.0, 0.0), (0.0, -0.0), (3, 2)],
    "overflow": [(_HUGE, _HUGE), (_HUGE, -_HUGE), (-_HUGE, 0.5), (3, 2)],
}


def _values(kind: str, dtype: DType) -> list[float]:
    if dtype is F32:
        return _FLOATS[kind]
    limits = np.iinfo(dtype.value)
    return [limits.min if kind == "overflow" else limits.min + 1, limits.max, 0, -1]


def _pairs(kind: str, dtype: DType) -> list[tuple[float, float]]:
    if dtype is F32:
        return _FLOAT_PAIRS[kind]
    low, high = np.iinfo(dtype.value).min, np.iinfo(dtype.value).max
    pairs: dict[str, list[tuple[float, float]]] = {
        "extremes": [(low + 1, 1), (high - 1, 1), (high - 1, -1), (low + 2, -1), (0, high)],
        "overflow": [(high, high), (low, low), (high, low), (low, 3), (high, high - 1), (-7, low)],
        "smallest_by_minus_one": [(low, -1)],
    }
    return pairs[kind]


def _operands(g: Graph, p: Params, count: int) -> list[Tensor]:
    kind = p["values"]
    if kind == "empty":
        return [g.input(p["input_shape"]) for _ in range(count)]
    if kind == "broadcast_5d":
        return [g.input(p["input_shape_1"]), g.input(p["input_shape_2"])]
    if kind == "saturation":
        # Both inputs span -1 to 1 in calibration, but are never large together,
        # so the results at the corners lie outside the output's range.
        return [
            g.input([_LENGTH], cycle([1, -1, 1, -1, 0.1]), calibration=cycle([1, -1, 0.2, -0.2])),
            g.input([_LENGTH], cycle([1, -1, -1, 1, 0.3]), calibration=cycle([0.2, 0.2, 1, -1])),
        ]
    columns = [_values(kind, g.dtype)] if count == 1 else zip(*_pairs(kind, g.dtype), strict=True)
    return [g.input([_LENGTH], cycle(column)) for column in columns]


def _edge(name: str, builtin: str, function: Callable[..., Tensor], count: int, table: Table) -> Op:
    return Op(f"edge_{name}", builtin, table, lambda g, p: function(*_operands(g, p, count)))


def _on_strings(op: Op) -> Op:
    """Kept out of the ordinary cases, since not every backend can feed a string."""
    first = {**next(iter(op.table)), "dtype": STRING}
    return Op(f"edge_{op.name}", op.builtin, row(**first), op.build)


# The converter folds away an op that it knows to be empty, so the spec resizes the inputs.
_EMPTY = DYNAMIC * grid(values=["empty"], input_shape=[[0], [0, 2, 3]])
_UNARY = FLOAT * grid(values=_FLOATS) + _EMPTY
_BINARY = FLOAT * grid(values=_FLOAT_PAIRS) + _EMPTY
_EXTREMES = grid(values=["extremes", "overflow"])
_INT32, _INTEGERS = row(dtype=I32), grid(dtype=[I32, I64])
_BINARY_OR_INTEGERS = _BINARY + _INTEGERS * _EXTREMES
_SATURATING = _BINARY_OR_INTEGERS + (INT8_PORTS + INT16_PORTS) * row(values="saturation")
# TensorFlow raises an error for an integer division by zero, so that has no expected value.
_QUOTIENTS = _EXTREMES + row(values="smallest_by_minus_one")

EDGE_OPS = [
    _edge("abs", "ABS", tf.abs, 1, _UNARY + _INT32 * _EXTREMES),
    _edge("add", "ADD", tf.add, 2, _SATURATING),
    _edge("div", "DIV", lambda x, y: tf.raw_ops.Div(x=x, y=y), 2, _BINARY + _INT32 * _QUOTIENTS),
    _edge("equal", "EQUAL", tf.equal, 2, _BINARY_OR_INTEGERS),
    _edge("exp", "EXP", tf.exp, 1, _UNARY),
    _edge("floor", "FLOOR", tf.floor, 1, _UNARY),
    _edge("floor_div", "FLOOR_DIV", tf.math.floordiv, 2, _BINARY + _INT32 * _QUOTIENTS),
    _edge("floor_mod", "FLOOR_MOD", tf.math.floormod, 2, _BINARY + _INTEGERS * _QUOTIENTS),
    _edge("greater_equal", "GREATER_EQUAL", tf.greater_equal, 2, _BINARY_OR_INTEGERS),
    _edge("less", "LESS", tf.less, 2, _BINARY_OR_INTEGERS),
    _edge("log", "LOG", tf.math.log, 1, _UNARY),
    _edge("maximum", "MAXIMUM", tf.maximum, 2, _BINARY_OR_INTEGERS),
    _edge("minimum", "MINIMUM", tf.minimum, 2, _BINARY_OR_INTEGERS),
    _edge("mul", "MUL", tf.multiply, 2, _SATURATING + FLOAT * PAIR_5D * row(values="broadcast_5d")),
    _edge("neg", "NEG", tf.negative, 1, _UNARY + _INTEGERS * _EXTREMES),
    _edge("relu", "RELU", tf.nn.relu, 1, _UNARY),
    _edge("relu6", "RELU6", tf.nn.relu6, 1, _UNARY),
    _edge("rsqrt", "RSQRT", tf.math.rsqrt, 1, _UNARY),
    _edge("sigmoid", "LOGISTIC", tf.sigmoid, 1, _UNARY),
    _edge("sin", "SIN", tf.sin, 1, _UNARY),
    _edge("sqrt", "SQRT", tf.sqrt, 1, _UNARY),
    _edge("sub", "SUB", tf.subtract, 2, _SATURATING),
    _edge("tanh", "TANH", tf.tanh, 1, _UNARY),
    *map(_on_strings, [slicing.gather, layout.reshape, slicing.slice_]),
]
