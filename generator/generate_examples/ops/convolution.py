"""Ops that multiply their input by a filter."""

import math

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import uniform
from ..table import Params, grid, row, rows
from .common import activated
from .forms import DYNAMIC, FLOAT, INT8, INT8_PORTS, INT16_PORTS, QUANTIZED

_PADDINGS = grid(padding=["SAME", "VALID"])
_BIASED = row(bias=True, activation="relu6")
_FED_FILTER = row(constant_filter=False)
_WINDOW = "input_shape filter_shape strides dilations"


def _filter(g: Graph, p: Params, shape: list[int], terms: int) -> Tensor:
    """Scaled so that a sum of `terms` products is about as large as one input."""
    limit = 2 / math.sqrt(terms)
    return g.weights(shape, uniform(-limit, limit), p.get("constant_filter", True))


def _finished(g: Graph, p: Params, x: Tensor) -> Tensor:
    return activated(tf.nn.bias_add(x, g.weights([x.shape[-1]])) if p.get("bias") else x, p)


_CONV = rows(_WINDOW, ([2, 5, 6, 3], [3, 3, 3, 5], [1, 1, 1, 1], [1, 1, 1, 1]))
_CONVS = _CONV + rows(
    _WINDOW,
    ([1, 7, 8, 2], [3, 2, 2, 4], [1, 2, 3, 1], [1, 1, 1, 1]),
    ([1, 7, 7, 2], [2, 3, 2, 3], [1, 1, 1, 1], [1, 3, 2, 1]),
    ([1, 3, 3, 17], [1, 1, 17, 9], [1, 1, 1, 1], [1, 1, 1, 1]),
)
_VARIANTS = (FLOAT + QUANTIZED) * _BIASED + FLOAT * _FED_FILTER + DYNAMIC


@op(
    "CONV_2D",
    (FLOAT + QUANTIZED) * _CONVS * _PADDINGS + _VARIANTS * _CONV * row(padding="SAME"),
)
def conv(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    kernel = _filter(g, p, p["filter_shape"], math.prod(p["filter_shape"][:3]))
    y = tf.nn.conv2d(x, kernel, p["strides"], p["padding"], dilations=p["dilations"])
    return _finished(g, p, y)


_DEPTHWISE = rows(_WINDOW, ([2, 4, 5, 3], [3, 3, 3, 2], [1, 1, 1, 1], [1, 1, 1, 1]))
_DEPTHWISES = _DEPTHWISE + rows(
    _WINDOW,
    ([1, 5, 5, 8], [3, 3, 8, 1], [1, 1, 1, 1], [1, 1, 1, 1]),
    ([1, 7, 6, 5], [2, 3, 5, 1], [1, 2, 2, 1], [1, 1, 1, 1]),
    ([1, 7, 7, 2], [3, 2, 2, 1], [1, 1, 1, 1], [1, 2, 2, 1]),
)


@op(
    "DEPTHWISE_CONV_2D",
    (FLOAT + QUANTIZED) * _DEPTHWISES * _PADDINGS + _VARIANTS * _DEPTHWISE * row(padding="SAME"),
)
def depthwiseconv(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    kernel = _filter(g, p, p["filter_shape"], math.prod(p["filter_shape"][:2]))
    y = tf.nn.depthwise_conv2d(x, kernel, p["strides"], p["padding"], dilations=p["dilations"][1:3])
    return _finished(g, p, y)


_UPSAMPLINGS = rows(
    "input_shape filter_shape output_shape strides padding",
    ([1, 4, 5, 3], [3, 3, 2, 3], [1, 4, 5, 2], [1, 1, 1, 1], "SAME"),
    ([2, 3, 3, 2], [3, 3, 3, 2], [2, 5, 6, 3], [1, 2, 2, 1], "SAME"),
    ([1, 3, 2, 5], [2, 3, 2, 5], [1, 6, 6, 2], [1, 2, 3, 1], "VALID"),
    ([1, 1, 1, 9], [3, 3, 4, 9], [1, 3, 3, 4], [1, 1, 1, 1], "VALID"),
)


@op(
    "TRANSPOSE_CONV",
    (FLOAT + QUANTIZED + FLOAT * _FED_FILTER + (FLOAT + INT8_PORTS) * row(bias=True))
    * _UPSAMPLINGS,
)
def transpose_conv(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    height, width, _, depth = p["filter_shape"]
    kernel = _filter(g, p, p["filter_shape"], height * width * depth)
    y = tf.nn.conv2d_transpose(x, kernel, p["output_shape"], p["strides"], p["padding"])
    return _finished(g, p, y)


_PRODUCTS = rows(
    "shape1 shape2", ([1, 1], [1, 3]), ([1, 37], [37, 5]), ([3, 16], [16, 8]), ([5, 7], [7, 9])
)


@op(
    "FULLY_CONNECTED",
    (FLOAT + INT8 + (FLOAT + INT8_PORTS + INT16_PORTS) * _BIASED) * _PRODUCTS
    + (DYNAMIC + FLOAT * grid(constant_filter=[False, True], transpose_b=[True]))
    * rows("shape1 shape2", ([3, 5], [5, 5]), ([2, 9], [9, 9])),
)
def fully_connected(g: Graph, p: Params) -> Tensor:
    x = g.input(p["shape1"])
    kernel = _filter(g, p, p["shape2"], p["shape1"][-1])
    return _finished(g, p, tf.matmul(x, kernel, transpose_b=p.get("transpose_b", False)))
