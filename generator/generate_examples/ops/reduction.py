"""Ops that sum up or rank the values along an axis."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import distinct
from ..table import I32, I64, U8, Params, grid, row, rows
from .forms import DYNAMIC, FLOAT, INT8, INT8_PORTS, INTEGERS, QUANTIZED

_FEW_MEANS = rows(
    "input_shape axis keepdims",
    ([2, 3, 4, 9], [1, 2], True),
    ([3, 5, 7], [-1], False),
    ([5, 7], [0], False),
)
_MEANS = _FEW_MEANS + rows(
    "input_shape axis keepdims",
    ([67], [0], False),
    ([2, 3, 4, 9], [1, 2], False),
    ([2, 3, 4], [0, 2], True),
    ([2, 3, 4], [0, 1, 2], False),
    ([2, 1, 3, 2, 3], [-1, 0], True),
)


@op(
    "MEAN",
    FLOAT * _MEANS + (INTEGERS + QUANTIZED + DYNAMIC + FLOAT * row(const_axis=False)) * _FEW_MEANS,
)
def mean(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    return tf.reduce_mean(x, g.argument(p["axis"], p.get("const_axis", True)), p["keepdims"])


@op(
    "ARG_MAX",
    (FLOAT * grid(output_type=[I32, I64]) + (grid(dtype=[I32, U8]) + INT8) * row(output_type=I32))
    * rows("input_shape axis", ([67], 0), ([3, 37], -1), ([2, 3, 5, 4], 1))
    + DYNAMIC * row(input_shape=[5, 7], axis=0, output_type=I64),
)
def arg_max(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"], distinct)
    return tf.argmax(x, p["axis"], tf.as_dtype(p["output_type"].value))


@op(
    "TOPK_V2",
    (FLOAT + INTEGERS + row(dtype=U8) + INT8_PORTS + FLOAT * row(constant_k=False))
    * rows("input_shape k", ([67], 1), ([3, 19], 5), ([2, 3, 7], 7)),
)
def topk(g: Graph, p: Params) -> list[Tensor]:
    x = g.input(p["input_shape"], distinct)
    return list(tf.math.top_k(x, g.argument(p["k"], p.get("constant_k", True))))
