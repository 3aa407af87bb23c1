"""Makes one case: builds the graph, converts it, and asks TensorFlow for the expected values."""

import contextlib

import numpy as np

from .archive import Example
from .convert import convert
from .framework import Session, tf
from .graph import Graph
from .model import Model
from .op import Op
from .samplers import Array, case_rng
from .table import Params, label


def _session(graph: Graph) -> Session:
    """Runs the graph as written, on one thread, so that sums keep their order."""
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=1
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return tf.compat.v1.Session(graph=graph.tf_graph, config=config)


def make_example(op: Op, params: Params, seed: int) -> Example:
    name = label(op.name, params)
    graph = Graph(params, case_rng(seed, name))
    with graph.tf_graph.as_default():
        built = tf.nest.flatten(op.build(graph, params))
    outputs = {f"output_{i}": tensor for i, tensor in enumerate(built)}

    # Entering the session would leave eager mode, and the converter would then drop the signature.
    with contextlib.closing(_session(graph)) as session:
        flatbuffer = convert(session, graph, outputs, params)
        model = Model(flatbuffer)
        model.require(op.builtin, graph.quantized)

        # TensorFlow gets the values that the kernel will see, so that rounding
        # the inputs uses up none of the tolerance.
        feeds = {}
        inputs: dict[str, Array] = {}
        for key, each in graph.inputs.items():
            quantization = model.input_quantization(key)
            real = quantization.nearest(each.value) if quantization else each.value
            feeds[each.placeholder] = real
            inputs[key] = quantization.spec_input(real) if quantization else real
        results = session.run(outputs, feeds)

    expected: dict[str, Array] = {}
    for key, tensor in outputs.items():
        real = np.asarray(results[key], tensor.dtype.as_numpy_dtype)
        quantization = model.output_quantization(key)
        expected[key] = quantization.spec_output(real) if quantization else real
    return Example(name, flatbuffer, inputs, expected)
