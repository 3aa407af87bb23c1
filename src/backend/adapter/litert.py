"""The built-in adapter, for TFLite's Python interpreter.

Unlike a user's adapter it takes settings, resizes its inputs, and tells what its delegate took.
"""

from __future__ import annotations

import importlib.util
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy

# The packages, the best first, each with the module that has its interpreter.
PACKAGES = {
    "ai_edge_litert": "ai_edge_litert.interpreter",
    "tflite_runtime": "tflite_runtime.interpreter",
    "tensorflow": "tensorflow.lite.python.interpreter",
}
RESOLVERS = {
    "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "reference": "BUILTIN_REF",
    "xnnpack": "BUILTIN",
}
POISON = 0x6B

__version__ = ""
tflite: Any = None
resolver: Any = None
external_delegate: Any = None


def start(kernels: str, delegate: Any) -> dict[str, Any]:
    """Returns the package's name, and the files that hold its kernels."""
    global __version__, tflite, resolver, external_delegate
    name = next(filter(importlib.util.find_spec, PACKAGES), None)
    if name is None:
        raise NotImplementedError(
            f"{sys.executable} has none of {', '.join(PACKAGES)};"
            f" run `{sys.executable} -m pip install ai-edge-litert`"
        )
    tflite = importlib.import_module(PACKAGES[name])
    # LiteRT numbers its releases anew, so its 2.4 must not pass for TFLite's.
    product = "LiteRT " if name == "ai_edge_litert" else ""
    __version__ = product + sys.modules[name].__version__
    resolver = tflite.OpResolverType[RESOLVERS[kernels]]
    external_delegate = delegate
    folder = Path(tflite._interpreter_wrapper.__file__).parent
    libraries = [*folder.glob("*interpreter_wrapper.*"), *folder.glob("lib*_common.*")]
    return {"name": name, "libraries": [str(path) for path in libraries]}


def new_delegates() -> list[Any]:
    if external_delegate is None:
        return []
    library, options = external_delegate
    return [tflite.load_delegate(library, dict(options))]


def settable(array: Any) -> Any:
    """The package takes the memory of a scalar for its string, which is an address if it holds an object."""
    if array.dtype != object or array.ndim:
        return array
    return numpy.ndarray((), f"S{len(array.item())}", array.item())


class Model:
    def __init__(self, path: str, threads: int) -> None:
        self.interpreter = tflite.Interpreter(
            model_path=path,
            num_threads=threads,
            experimental_op_resolver_type=resolver,
            experimental_delegates=new_delegates(),
        )
        self.has_allocated = False

    def prepare(self, shapes: list[list[int]], poisoned: list[int]) -> list[Any]:
        """Returns the tensors that go into and come out of each part that a delegate took."""
        # After a second allocation, a tensor may point into the freed arena until the next invoke.
        self.may_poison, self.has_allocated = not self.has_allocated, True
        self.poisoned = poisoned
        self.inputs = self.interpreter.get_input_details()
        for port, shape in zip(self.inputs, shapes):
            if port["shape"].tolist() != shape:
                self.interpreter.resize_tensor_input(port["index"], shape)
        self.interpreter.allocate_tensors()
        self.interpreter.reset_all_variables()
        self.outputs = self.interpreter.get_output_details()
        # No public method tells this.
        native = self.interpreter._interpreter
        return [
            {
                "inputs": native.NodeInputs(node).tolist(),
                "outputs": native.NodeOutputs(node).tolist(),
            }
            for node in range(native.NumNodes())
            if native.NodeName(node) == "DELEGATE"
        ]

    def __call__(self, inputs: list[Any]) -> list[Any]:
        if self.may_poison:
            self.poison_outputs()
        # A tensor with no elements has no memory, so it can be neither set nor read.
        for port, array in zip(self.inputs, inputs):
            if array.size:
                self.interpreter.set_tensor(port["index"], settable(array))
        self.interpreter.invoke()
        self.outputs, self.may_poison = self.interpreter.get_output_details(), True
        return [
            numpy.zeros(port["shape"], port["dtype"])
            if 0 in port["shape"]
            else self.interpreter.get_tensor(port["index"])
            for port in self.outputs
        ]

    def poison_outputs(self) -> None:
        for port in self.outputs:
            if port["index"] in self.poisoned:
                poison = numpy.empty(port["shape"], port["dtype"])
                poison.reshape(-1).view("uint8").fill(POISON)
                # A dynamic tensor has no memory before its first invoke.
                with suppress(ValueError):
                    self.interpreter.set_tensor(port["index"], poison)


load = Model
