"""Ops that pick parts of a tensor."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import distinct, uniform
from ..table import BOOL, I32, I64, Params, grid, row, rows
from .common import arguments
from .forms import (
    BYTES,
    DYNAMIC,
    FED,
    FLOAT,
    INT8_INSIDE,
    INT8_PORTS,
    INT16_PORTS,
    UINT8_PORTS,
    moves,
)

_RARE = INT16_PORTS + BYTES + row(dtype=BOOL)


@op(
    "GATHER",
    moves(
        rows(
            "params_shape indices_shape axis batch_dims",
            ([11], [5], 0, 0),
            ([5, 7], [], 0, 0),
            ([2, 5, 3], [2, 2], 1, 0),
            ([3, 2, 7], [4], -1, 0),
            ([2, 5, 3], [2, 4], 1, 1),
        ),
        _RARE + FLOAT * row(indices_dtype=I64),
    ),
)
def gather(g: Graph, p: Params) -> Tensor:
    x = g.input(p["params_shape"])
    in_range = uniform(0, p["params_shape"][p["axis"]] - 1)
    indices = g.input(p["indices_shape"], in_range, p.get("indices_dtype", I32))
    return tf.gather(x, indices, axis=p["axis"], batch_dims=p["batch_dims"])


@op(
    "SLICE",
    moves(
        rows(
            "input_shape begin size",
            ([3, 4, 5], [1, 0, 2], [-1, 3, 2]),
            ([19], [3], [11]),
            ([2, 3, 5, 7], [0, 1, 1, 0], [2, 2, -1, 7]),
            ([2, 3, 2, 3, 2], [1, 0, 0, 1, 1], [1, 2, 2, 2, 1]),
        ),
        INT16_PORTS + DYNAMIC + FED + BYTES,
    ),
)
def slice_(g: Graph, p: Params) -> Tensor:
    return tf.slice(g.input(p["input_shape"]), *arguments(g, p, "begin", "size"))


@op(
    "SPLIT",
    (FLOAT + row(dtype=I32) + INT8_INSIDE + INT16_PORTS)
    * rows(
        "input_shape num_or_size_splits axis",
        ([21], 3, 0),
        ([3, 4, 5], 2, 1),
        ([2, 3, 2, 5], 5, -1),
    )
    + (DYNAMIC + INT8_PORTS + UINT8_PORTS + BYTES)
    * row(input_shape=[3, 6], num_or_size_splits=2, axis=1),
)
def split(g: Graph, p: Params) -> list[Tensor]:
    return list(tf.split(g.input(p["input_shape"]), p["num_or_size_splits"], p["axis"]))


_STRIDES = "input_shape begin end strides"
_MASKS = ("begin_mask", "end_mask", "shrink_axis_mask", "ellipsis_mask", "new_axis_mask")


@op(
    "STRIDED_SLICE",
    moves(
        rows(
            _STRIDES,
            ([4, 5, 7], [0, 1, 6], [4, 5, 0], [2, 1, -2]),
            ([19], [-2], [1], [-3]),
            ([2, 3, 5, 7], [0, -3, 1, 0], [2, 9, 4, 7], [1, 2, 2, 3]),
            ([2, 3, 2, 3, 4], [1, 0, 0, 2, 0], [2, 3, 2, 0, 4], [1, 2, 1, -1, 2]),
        ),
        _RARE + DYNAMIC + FED,
    )
    + (FLOAT + FED)
    * rows(_STRIDES, ([4, 5, 7], [1, 1, 5], [3, 4, 1], [1, 2, -2]))
    * (
        grid(begin_mask=[1, 6], end_mask=[0, 5])
        + row(shrink_axis_mask=1)
        + row(ellipsis_mask=2)
        + row(new_axis_mask=1)
    ),
)
def strided_slice(g: Graph, p: Params) -> Tensor:
    x = g.input(p["input_shape"])
    masks = {name: p[name] for name in _MASKS if name in p}
    return tf.strided_slice(x, *arguments(g, p, "begin", "end", "strides"), **masks)


# One bound of each kind for three elements: masked, before the start, counted
# from the end, the first, the last and past the end.
_BOUNDS = [None, -4, -2, 0, 2, 3]


@op("STRIDED_SLICE", FLOAT * grid(begin=_BOUNDS, end=_BOUNDS, strides=[-2, -1, 1, 2]))
def strided_slice_1d_exhaustive(g: Graph, p: Params) -> Tensor:
    # The bounds are inputs, or the converter would fold empty and whole slices away.
    x = g.input([3], distinct)
    bounds = (1 if p[name] is None else p[name] for name in ("begin", "end", "strides"))
    return tf.strided_slice(
        x,
        *(g.argument([bound], constant=False) for bound in bounds),
        begin_mask=int(p["begin"] is None),
        end_mask=int(p["end"] is None),
    )
