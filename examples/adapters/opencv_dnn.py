"""OpenCV's DNN module. It needs `pip install opencv-python-headless`."""

from collections.abc import Callable
from typing import Any

import cv2

__version__ = cv2.__version__


def load(path: str) -> Callable[[list[Any]], list[Any]]:
    try:
        net = cv2.dnn.readNetFromTFLite(path)
    except cv2.error as error:
        raise NotImplementedError(error) from None

    def invoke(inputs: list[Any]) -> list[Any]:
        # OpenCV takes images of floats, with their channels first.
        if [(x.ndim, x.dtype) for x in inputs] != [(4, "float32")]:
            raise NotImplementedError("it takes one float32 image")
        net.setInput(inputs[0].transpose(0, 3, 1, 2).copy())
        outputs = net.forward(net.getUnconnectedOutLayersNames())
        return [y.transpose(0, 2, 3, 1) if y.ndim == 4 else y for y in outputs]

    return invoke
