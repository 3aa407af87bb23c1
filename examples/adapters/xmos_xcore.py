"""XMOS's compiler, and then its interpreter for the host. It needs `pip install xmos-ai-tools`."""

import signal
import subprocess
from collections.abc import Callable
from typing import Any

import xmos_ai_tools
from xmos_ai_tools.xinterpreters import TFLMHostInterpreter

__version__ = xmos_ai_tools.__version__


def load(path: str) -> Callable[[list[Any]], list[Any]]:
    compiled = f"{path}.xcore"
    status = subprocess.run(["xcore-opt", path, "-o", compiled], check=False).returncode
    if status < 0:
        # A crash of the compiler then counts as a crash, and not as an error.
        signal.raise_signal(-status)
    if status > 0:
        raise NotImplementedError("xcore-opt refuses it")
    return Interpreter(compiled)


class Interpreter:
    def __init__(self, path: str) -> None:
        self.host = TFLMHostInterpreter()
        try:
            self.host.set_model(model_path=path)
            self.outputs = self.host.get_output_details()
            self.host.get_input_details()
        # The last three come of types and tensors that its Python side does not know.
        except (RuntimeError, TypeError, AttributeError, UnboundLocalError) as error:
            raise NotImplementedError(error) from None

    def __call__(self, inputs: list[Any]) -> list[Any]:
        for position, array in enumerate(inputs):
            self.host.set_tensor(position, array)
        self.host.invoke()
        return [self.host.get_tensor(output["index"]) for output in self.outputs]

    def __del__(self) -> None:
        self.host.close()
