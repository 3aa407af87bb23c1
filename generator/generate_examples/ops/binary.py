"""Elementwise ops that broadcast their inputs: arithmetic, comparisons and selection."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import Sampler, away_from_zero, one_of
from ..table import BOOL, I32, Params, grid, row, rows
from .common import activated
from .forms import (
    DYNAMIC_PAIR,
    FEW_PAIRS,
    FLOAT,
    INT8,
    INT16_INSIDE,
    INTEGERS,
    MANY_PAIRS,
    PAIR_5D,
    PAIRS,
    QUANTIZED,
)

_FLOATS = FLOAT * MANY_PAIRS + DYNAMIC_PAIR
_5D = FLOAT * PAIR_5D
_FUSED = FLOAT * FEW_PAIRS * (grid(activation=["relu", "relu6"]) + row(constant_operand=True))
_ARITHMETIC = (
    _FLOATS
    + _FUSED
    + (INTEGERS + INT8) * PAIRS
    + (INT16_INSIDE + INT8 * row(activation="relu")) * FEW_PAIRS
    + QUANTIZED * row(input_shape_1=[2, 5, 17], input_shape_2=[17], constant_operand=True)
)
_EXTREMA = _FLOATS + _5D + (INTEGERS + QUANTIZED) * FEW_PAIRS
_COMPARISONS = FLOAT * PAIRS + DYNAMIC_PAIR + (INTEGERS + INT8) * FEW_PAIRS


def _operands(g: Graph, p: Params, second: Sampler | None = None) -> tuple[Tensor, Tensor]:
    make_second = g.weights if p.get("constant_operand") else g.input
    return g.input(p["input_shape_1"]), make_second(p["input_shape_2"], second)


@op("ADD", _ARITHMETIC + _5D)
def add(g: Graph, p: Params) -> Tensor:
    return activated(tf.add(*_operands(g, p)), p)


@op("SUB", _ARITHMETIC + _5D)
def sub(g: Graph, p: Params) -> Tensor:
    return activated(tf.subtract(*_operands(g, p)), p)


# TFLite 2.14 aborts on a MUL that broadcasts in five dimensions, so that is among the edge cases.
@op("MUL", _ARITHMETIC)
def mul(g: Graph, p: Params) -> Tensor:
    return activated(tf.multiply(*_operands(g, p)), p)


@op("DIV", _FLOATS + _5D + row(dtype=I32) * PAIRS + FLOAT * FEW_PAIRS * row(activation="relu"))
def div(g: Graph, p: Params) -> Tensor:
    # The raw op truncates integers, where `/` would turn them into floats.
    x, y = _operands(g, p, away_from_zero(0.5, 9))
    return activated(tf.raw_ops.Div(x=x, y=y), p)


@op("MAXIMUM", _EXTREMA)
def maximum(g: Graph, p: Params) -> Tensor:
    return tf.maximum(*_operands(g, p))


@op("MINIMUM", _EXTREMA)
def minimum(g: Graph, p: Params) -> Tensor:
    return tf.minimum(*_operands(g, p))


def _compared(g: Graph, p: Params) -> tuple[Tensor, Tensor]:
    """Few values, so that many pairs are equal. With two scales, only 0 stays equal to itself."""
    first = one_of([-1, -0.5, 0, 0.5, 1]) if g.quantized else one_of([-2, -1, 0, 1, 2])
    second = one_of([-0.75, -0.25, 0, 0.25, 0.75]) if g.quantized else first
    return g.input(p["input_shape_1"], first), g.input(p["input_shape_2"], second)


@op("GREATER", _COMPARISONS)
def greater(g: Graph, p: Params) -> Tensor:
    return tf.greater(*_compared(g, p))


@op("GREATER_EQUAL", _COMPARISONS)
def greater_equal(g: Graph, p: Params) -> Tensor:
    return tf.greater_equal(*_compared(g, p))


@op("LESS", _COMPARISONS)
def less(g: Graph, p: Params) -> Tensor:
    return tf.less(*_compared(g, p))


@op("LESS_EQUAL", _COMPARISONS)
def less_equal(g: Graph, p: Params) -> Tensor:
    return tf.less_equal(*_compared(g, p))


_SELECTIONS = rows(
    "condition_shape input_shape_1 input_shape_2",
    ([3, 23], [3, 23], [3, 23]),
    ([2, 1, 5], [2, 3, 5], [3, 1]),
    ([], [7], [7]),
)


@op(
    "SELECT(_V2)?|WHERE",
    (FLOAT + INTEGERS + INT8) * _SELECTIONS
    + grid(dtype=[BOOL], condition_shape=[[19], [3, 5], [2, 3, 1, 4]]),
)
def where(g: Graph, p: Params) -> Tensor:
    condition = g.input(p["condition_shape"], dtype=BOOL)
    return tf.where(condition, *_operands(g, p)) if "input_shape_1" in p else tf.where(condition)
