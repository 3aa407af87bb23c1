"""Turns a TensorFlow graph into a TFLite model that uses builtin operators only."""

import tempfile
from collections.abc import Mapping

from .framework import Session, Tensor, tf
from .graph import CALIBRATION_ROUNDS, Graph
from .table import F32, Params


def convert(session: Session, graph: Graph, outputs: Mapping[str, Tensor], params: Params) -> bytes:
    """Goes through a SavedModel, which gives the model the signature that specs refer to."""
    placeholders = {key: each.placeholder for key, each in graph.inputs.items()}
    with tempfile.TemporaryDirectory() as folder:
        with graph.tf_graph.as_default():
            tf.compat.v1.saved_model.simple_save(session, folder, placeholders, outputs)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.exclude_conversion_metadata = True
        if graph.quantized:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: (
                {key: each.calibration[i] for key, each in graph.inputs.items()}
                for i in range(CALIBRATION_ROUNDS)
            )
            converter.target_spec.supported_ops = [
                tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
                if params.get("quant_16x8")
                else tf.lite.OpsSet.TFLITE_BUILTINS_INT8
            ]
            interface = tf.as_dtype(params.get("inference_type", F32).value)
            converter.inference_input_type = converter.inference_output_type = interface
        return bytes(converter.convert())
