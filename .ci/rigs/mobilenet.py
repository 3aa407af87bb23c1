"""Writes a MobileNetV2 with seeded weights, as int8 and with int8 weights alone: mobilenet.py FOLDER."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

SIZE = 224


def images() -> Iterator[list[Any]]:
    random = np.random.default_rng(1)
    for _ in range(4):
        yield [random.uniform(-1, 1, (1, SIZE, SIZE, 3)).astype(np.float32)]


def main() -> None:
    folder = Path(sys.argv[1])
    tf.keras.utils.set_random_seed(1)
    network = tf.keras.applications.MobileNetV2(
        (SIZE, SIZE, 3), weights=None, classifier_activation=None
    )
    # Untrained, the signal fades to nothing on its way. One training pass makes each layer normalize it.
    for layer in network.layers:
        if isinstance(layer, tf.keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(np.concatenate([image for (image,) in images()]), training=True)

    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    (folder / "mobilenet_hybrid.tflite").write_bytes(converter.convert())
    converter.representative_dataset = images
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    (folder / "mobilenet_int8.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    main()
