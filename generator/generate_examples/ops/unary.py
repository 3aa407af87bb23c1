"""Elementwise ops of one input, activations among them."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import uniform
from ..table import Params, row, rows
from .forms import DYNAMIC, FLOAT, INT8, INT16_INSIDE, INTEGERS, ODD_SHAPES, QUANTIZED, SHAPES

_FLOATS = FLOAT * SHAPES + DYNAMIC * ODD_SHAPES
_WITH_INT8 = _FLOATS + INT8 * (ODD_SHAPES + row(input_shape=[]))
_WITH_QUANTIZED = _FLOATS + (QUANTIZED + INT16_INSIDE) * ODD_SHAPES


@op("EXP", _WITH_QUANTIZED)
def exp(g: Graph, p: Params) -> Tensor:
    return tf.exp(g.input(p["input_shape"]))


@op("FLOOR", _FLOATS)
def floor(g: Graph, p: Params) -> Tensor:
    return tf.floor(g.input(p["input_shape"]))


@op("NEG", _FLOATS + INTEGERS * SHAPES)
def neg(g: Graph, p: Params) -> Tensor:
    return tf.negative(g.input(p["input_shape"]))


@op("SIN", _FLOATS)
def sin(g: Graph, p: Params) -> Tensor:
    return tf.sin(g.input(p["input_shape"]))


@op("LOGISTIC", _WITH_QUANTIZED)
def sigmoid(g: Graph, p: Params) -> Tensor:
    return tf.sigmoid(g.input(p["input_shape"], uniform(-8, 8)))


@op("RELU", _WITH_QUANTIZED)
def relu(g: Graph, p: Params) -> Tensor:
    return tf.nn.relu(g.input(p["input_shape"]))


@op("RELU_N1_TO_1", _WITH_INT8)
def relu1(g: Graph, p: Params) -> Tensor:
    return tf.minimum(tf.maximum(g.input(p["input_shape"], uniform(-2, 2)), -1.0), 1.0)


@op("RELU6", _WITH_INT8)
def relu6(g: Graph, p: Params) -> Tensor:
    return tf.nn.relu6(g.input(p["input_shape"], uniform(-3, 9)))


_SLOPES = rows(
    "input_shape alpha_shape",
    ([2, 3, 5, 7], [1, 1, 7]),
    ([2, 3, 5, 7], [3, 5, 7]),
    ([1, 4, 3, 16], [4, 1, 16]),
    ([3, 19], [19]),
)


@op("PRELU", (FLOAT + DYNAMIC + INT8) * _SLOPES)
def prelu(g: Graph, p: Params) -> Tensor:
    # TensorFlow has no such op. The converter fuses this pattern into one.
    x = g.input(p["input_shape"])
    return tf.nn.relu(x) + -g.weights(p["alpha_shape"]) * tf.nn.relu(-x)
