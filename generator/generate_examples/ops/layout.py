"""Ops that rearrange, join or pad tensors and compute nothing."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..table import BOOL, F32, Params, row, rows
from .common import arguments
from .forms import BYTES, DYNAMIC, FED, FLOAT, INT8, INT8_PORTS, INT16_PORTS, INTEGERS, moves


@op(
    "RESHAPE",
    moves(
        rows(
            "input_shape output_shape",
            ([3, 4, 5], [-1, 2, 5]),
            ([2, 3, 5, 7], [210]),
            ([1, 1], []),
            ([], [1, 1]),
        ),
        INT16_PORTS + DYNAMIC + FED + BYTES + row(dtype=BOOL),
    ),
)
def reshape(g: Graph, p: Params) -> Tensor:
    return tf.reshape(g.input(p["input_shape"]), *arguments(g, p, "output_shape"))


_SQUEEZES = rows(
    "input_shape axis", ([3, 1, 5, 1], [1]), ([2, 1, 7, 1], [-1, 1]), ([4, 1, 1, 3, 1], [2, 4])
)


@op(
    # The converter turns SQUEEZE into RESHAPE unless two or more sizes are open.
    "SQUEEZE|RESHAPE",
    (FLOAT + INTEGERS + INT8_PORTS) * _SQUEEZES * row(dynamic_shape=True)
    + (FLOAT + INT8) * rows("input_shape axis", ([1, 5, 1, 3], None), ([1], [0])),
)
def squeeze(g: Graph, p: Params) -> Tensor:
    return tf.squeeze(g.input(p["input_shape"]), p["axis"])


@op(
    "TRANSPOSE",
    moves(
        rows(
            "input_shape perm",
            ([2, 3, 5], [2, 0, 1]),
            ([9, 13], [1, 0]),
            ([2, 3, 4, 5], [0, 3, 1, 2]),
            ([2, 3, 4, 5], [3, 2, 1, 0]),
            ([2, 3, 2, 3, 2], [4, 1, 3, 0, 2]),
        ),
        INT16_PORTS + DYNAMIC + FED + BYTES + row(dtype=BOOL),
    ),
)
def transpose(g: Graph, p: Params) -> Tensor:
    return tf.transpose(g.input(p["input_shape"]), *arguments(g, p, "perm"))


@op(
    "CONCATENATION",
    moves(
        rows(
            "input_shapes axis",
            ([[2, 3, 5], [2, 1, 5]], 1),
            ([[7], [1], [19]], 0),
            ([[1, 3, 2, 3], [1, 3, 2, 1], [1, 3, 2, 9], [1, 3, 2, 2]], -1),
            ([[2, 1, 2, 3, 2], [3, 1, 2, 3, 2]], 0),
        ),
        INT16_PORTS + DYNAMIC + BYTES + row(dtype=BOOL),
    ),
)
def concat(g: Graph, p: Params) -> Tensor:
    return tf.concat([g.input(shape) for shape in p["input_shapes"]], p["axis"])


_PADS = rows(
    "input_shape paddings",
    ([2, 3, 4, 3], [[0, 0], [1, 2], [2, 1], [0, 0]]),
    ([1, 2, 3, 2], [[1, 0], [0, 1], [0, 0], [2, 1]]),
    ([3, 5], [[0, 2], [3, 0]]),
    ([7], [[2, 3]]),
)


@op("PAD", moves(_PADS, INT16_PORTS + DYNAMIC + FED))
def pad(g: Graph, p: Params) -> Tensor:
    return tf.pad(g.input(p["input_shape"]), *arguments(g, p, "paddings"))


# No int16 form: the converter leaves the filler in float32, and the kernel refuses that model.
@op("PADV2", moves(_PADS, DYNAMIC + FED + BYTES))
def padv2(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    filler = 0.5 if g.dtype is F32 else 7
    return tf.pad(x, *arguments(g, p, "paddings"), constant_values=filler)


@op(
    "SPACE_TO_DEPTH",
    moves(
        rows("input_shape block_size", ([2, 4, 6, 3], 2), ([1, 6, 9, 1], 3), ([1, 4, 4, 5], 4)),
        DYNAMIC,
    ),
)
def space_to_depth(g: Graph, p: Params) -> Tensor:
    return tf.nn.space_to_depth(g.input(p["input_shape"]), p["block_size"])


@op(
    "SPACE_TO_BATCH_ND",
    moves(
        rows(
            "input_shape block_shape paddings",
            ([2, 3, 5, 2], [2, 3], [[1, 0], [2, 2]]),
            ([1, 4, 6, 3], [2, 2], [[0, 0], [0, 0]]),
            ([1, 5, 2, 1], [3, 1], [[0, 1], [1, 0]]),
            ([2, 7, 3], [4], [[1, 0]]),
        ),
        DYNAMIC + FED,
    ),
)
def space_to_batch_nd(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    return tf.space_to_batch_nd(x, *arguments(g, p, "block_shape", "paddings"))


@op(
    "BATCH_TO_SPACE_ND",
    moves(
        rows(
            "input_shape block_shape crops",
            ([12, 2, 3, 2], [2, 3], [[1, 0], [2, 2]]),
            ([4, 2, 3, 3], [2, 2], [[0, 0], [0, 0]]),
            ([3, 2, 5, 1], [3, 1], [[0, 1], [1, 0]]),
            ([8, 2, 3], [4], [[1, 0]]),
        ),
        FED + BYTES,
    ),
)
def batch_to_space_nd(g: Graph, p: Params) -> Tensor:
    return tf.batch_to_space(g.input(p["input_shape"]), *arguments(g, p, "block_shape", "crops"))
