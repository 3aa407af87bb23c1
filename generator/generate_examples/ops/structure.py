"""Cases about a graph's form rather than one kernel."""

from ..framework import Tensor, tf
from ..graph import Graph
from ..op import op
from ..samplers import uniform
from ..table import I32, Params, grid, row
from .forms import FLOAT, INT8


@op(
    "ADD",
    (FLOAT + row(dtype=I32))
    * grid(input_shape=[[], [19], [2, 3, 1, 5]])
    * (grid(constant_is_also_output=[False, True]) + row(has_unread_input=True)),
)
def constant(g: Graph, p: Params) -> list[Tensor]:
    x = g.input(p["input_shape"])
    if p.get("has_unread_input"):
        g.input([2])
    stored = g.weights(p["input_shape"], uniform(1, 50))
    return [x + stored, stored] if p.get("constant_is_also_output") else [x + stored]


@op("CONV_2D", (FLOAT + INT8) * grid(input_shape=[[1, 1, 1, 1], [2, 5, 4, 3]]))
def control_dep(g: Graph, p: Params) -> Tensor:
    # TFLite has no assertion: the converter must drop it and keep the op that waits for it.
    x = g.input(p["input_shape"])
    kernel = g.weights([2, 2, p["input_shape"][-1], 2], uniform(-0.5, 0.5))
    with tf.control_dependencies([tf.debugging.assert_greater_equal(x, x - 1)]):
        return tf.nn.conv2d(x, kernel, strides=1, padding="SAME")
