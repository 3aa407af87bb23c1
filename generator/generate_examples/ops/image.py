"""Ops over a window of an image: pooling and resizing."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..table import Params, grid, row, rows
from .common import activated
from .forms import DYNAMIC, FLOAT, INT8, INT16_PORTS, QUANTIZED, UINT8_PORTS

_WINDOWS = grid(padding=["SAME", "VALID"]) * rows(
    "input_shape ksize strides",
    ([2, 5, 6, 3], [1, 2, 2, 1], [1, 2, 2, 1]),
    ([1, 7, 5, 2], [1, 3, 2, 1], [1, 1, 3, 1]),
    ([1, 3, 3, 19], [1, 3, 3, 1], [1, 1, 1, 1]),
)
_WINDOW = row(input_shape=[3, 4, 5, 2], ksize=[1, 2, 3, 1], strides=[1, 1, 2, 1], padding="SAME")
_POOLS = (FLOAT + INT8) * _WINDOWS + (
    DYNAMIC + INT16_PORTS + FLOAT * row(activation="relu")
) * _WINDOW


@op("AVERAGE_POOL_2D", _POOLS)
def avg_pool(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    return activated(tf.nn.avg_pool2d(x, p["ksize"], p["strides"], p["padding"]), p)


@op("MAX_POOL_2D", _POOLS + UINT8_PORTS * _WINDOW)
def max_pool(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    return activated(tf.nn.max_pool2d(x, p["ksize"], p["strides"], p["padding"]), p)


@op("AVERAGE_POOL_2D", FLOAT * _WINDOWS + DYNAMIC * _WINDOW)
def l2_pool(g: Graph, p: Params) -> Tensor:
    # The converter does not fuse this into L2_POOL_2D.
    squares = tf.square(g.input(p["input_shape"]))
    return tf.sqrt(tf.nn.avg_pool2d(squares, p["ksize"], p["strides"], p["padding"]))


_SAMPLINGS = rows("align_corners half_pixel_centers", (False, False), (True, False), (False, True))
_RESIZE = rows("input_shape size", ([2, 3, 4, 3], [5, 7]))
_RESIZES = _RESIZE + rows("input_shape size", ([1, 7, 6, 2], [3, 4]), ([1, 2, 3, 9], [4, 6]))


@op(
    "RESIZE_BILINEAR",
    (FLOAT * _RESIZES + QUANTIZED * _RESIZE) * _SAMPLINGS
    + (DYNAMIC + FLOAT * row(constant_size=False)) * _RESIZE,
)
def resize_bilinear(g: Graph, p: Params) -> Tensor:
    return tf.raw_ops.ResizeBilinear(
        images=g.input(p["input_shape"]),
        size=g.argument(p["size"], p.get("constant_size", True)),
        align_corners=p.get("align_corners", False),
        half_pixel_centers=p.get("half_pixel_centers", False),
    )
