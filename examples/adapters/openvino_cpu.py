"""OpenVINO, on the CPU. It needs `pip install --no-deps openvino`."""

import sys
from collections.abc import Callable
from typing import Any

# Where that package is installed, importing OpenVINO sends an event to Intel.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino

__version__ = openvino.__version__
core = openvino.Core()


def load(path: str) -> Callable[[list[Any]], list[Any]]:
    try:
        model = core.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    except RuntimeError as error:
        raise NotImplementedError(error) from None
    request = model.create_infer_request()
    return lambda inputs: list(request.infer(inputs).to_tuple())
