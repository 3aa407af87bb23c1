"""Runs a model on a library that has TFLite's C API, such as a release with no Python package."""

import ctypes
from ctypes import c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from saved_cases import DTYPES, Results, parse_model


def interpret(path: str, model: bytes, invokes: list[list[np.ndarray]]) -> Results:
    library = ctypes.CDLL(path)

    def pointer(name: str, *arguments: Any) -> c_void_p:
        function = library[f"TfLite{name}"]
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def call(name: str, *arguments: Any) -> None:
        if library[f"TfLite{name}"](*arguments):
            raise RuntimeError(name)

    def read(position: int, dtype: np.dtype) -> np.ndarray:
        tensor = pointer("InterpreterGetOutputTensor", interpreter, position)
        axes = range(library.TfLiteTensorNumDims(tensor))
        values = np.zeros([library.TfLiteTensorDim(tensor, a) for a in axes], dtype)
        if values.size:
            call("TensorCopyToBuffer", tensor, values.ctypes, c_size_t(values.nbytes))
        return values

    loaded = pointer("ModelCreate", model, c_size_t(len(model)))
    interpreter = pointer("InterpreterCreate", loaded, None)
    if not interpreter:
        raise LookupError("the library cannot load the model")
    call("InterpreterAllocateTensors", interpreter)
    main = parse_model(model).subgraphs[0]
    dtypes = [DTYPES[main.tensors[index].type] for index in main.outputs]
    results = []
    for inputs in invokes:
        for position, values in enumerate(inputs):
            tensor = pointer("InterpreterGetInputTensor", interpreter, c_int(position))
            if values.size:
                call(
                    "TensorCopyFromBuffer",
                    tensor,
                    values.tobytes(),
                    c_size_t(values.nbytes),
                )
        call("InterpreterInvoke", interpreter)
        results += [read(*output) for output in enumerate(dtypes)]
    return results
