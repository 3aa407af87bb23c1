"""The one place that imports TensorFlow, which ships no type information."""

import importlib
import os
from typing import Any, TypeAlias

# TensorFlow reads these as it loads. oneDNN picks its kernels, and so its rounding, by CPU model.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

tf: Any = importlib.import_module("tensorflow")
schema: Any = importlib.import_module("tensorflow.lite.python.schema_py_generated")

Session: TypeAlias = Any
Tensor: TypeAlias = Any

tf.get_logger().setLevel("ERROR")
