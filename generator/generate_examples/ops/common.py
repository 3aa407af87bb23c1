"""Graph pieces that ops of several families share."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..table import Params


def activated(x: Tensor, p: Params) -> Tensor:
    """Applies the row's `activation`, if any, which the converter fuses into the op before it."""
    return getattr(tf.nn, p["activation"])(x) if "activation" in p else x


def arguments(g: Graph, p: Params, *names: str) -> list[Tensor]:
    """The named parameters as tensors: constants, or inputs in a row of `FED`."""
    return [g.argument(p[name], p.get("constant_arguments", True)) for name in names]
