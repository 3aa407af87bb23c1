"""Ops that rescale values by statistics of their neighbours."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import away_from_zero, uniform
from ..table import Params, grid, row, rows
from .forms import DYNAMIC, FLOAT, INT8, ODD_SHAPES, QUANTIZED

_VECTORS = ODD_SHAPES + grid(input_shape=[[4, 16], [3, 2, 3]])
_IMAGES = grid(input_shape=[[1, 1, 6, 2], [2, 3, 4, 7]])
_EPSILONS = grid(epsilon=[0.001, 0.1])


@op(
    "SOFTMAX",
    (FLOAT + QUANTIZED) * _VECTORS + (DYNAMIC + FLOAT * row(axis=0)) * ODD_SHAPES,
)
def softmax(g: Graph, p: Params) -> Tensor:
    return tf.nn.softmax(g.input(p["input_shape"], uniform(-4, 4)), p.get("axis", -1))


@op("LOG_SOFTMAX", (FLOAT + INT8) * _VECTORS + DYNAMIC * ODD_SHAPES)
def log_softmax(g: Graph, p: Params) -> Tensor:
    return tf.nn.log_softmax(g.input(p["input_shape"]))


@op("L2_NORMALIZATION", (FLOAT + INT8) * _VECTORS + DYNAMIC * ODD_SHAPES)
def l2norm(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"], away_from_zero(0.1, 2))
    return tf.math.l2_normalize(x, axis=len(p["input_shape"]) - 1)


@op(
    "LOCAL_RESPONSE_NORMALIZATION",
    FLOAT
    * _IMAGES
    * grid(depth_radius=[0, 1, 5])
    * rows("bias alpha beta", (1.0, 1.0, 0.5), (2.0, 0.01, 0.75), (0.3, 0.1, 1.0)),
)
def local_response_norm(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    return tf.nn.lrn(x, p["depth_radius"], p["bias"], p["alpha"], p["beta"])


def _statistics(g: Graph, p: Params) -> dict[str, Tensor]:
    """Constants for each channel, which the converter folds into one MUL and one ADD."""
    channels = p["input_shape"][-1:]
    return {
        "mean": g.weights(channels),
        "variance": g.weights(channels, uniform(0.5, 2)),
        "offset": g.weights(channels),
        "scale": g.weights(channels, away_from_zero(0.5, 1)),
    }


@op("MUL", (FLOAT * grid(is_training=[False, True]) + INT8) * _IMAGES * _EPSILONS)
def fused_batch_norm(g: Graph, p: Params) -> Tensor:
    y, _, _ = tf.compat.v1.nn.fused_batch_norm(
        g.input(p["input_shape"]),
        **_statistics(g, p),
        epsilon=p["epsilon"],
        is_training=p.get("is_training", False),
    )
    return y


@op(
    "MUL", (FLOAT * _EPSILONS + INT8 * row(epsilon=0.1)) * _IMAGES * grid(scale_after=[False, True])
)
def global_batch_norm(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    mean, variance, offset, scale = _statistics(g, p).values()
    return tf.nn.batch_norm_with_global_normalization(
        x, mean, variance, offset, scale, p["epsilon"], p["scale_after"]
    )
