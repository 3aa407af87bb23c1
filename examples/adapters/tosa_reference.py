"""Arm's converter to TOSA, and then TOSA's reference model.

It needs `pip install tosa-converter-for-tflite tosa-tools`.
"""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import tosa_converter_for_tflite as converter
from tosa_converter_for_tflite import tflite_flatbuffer_to_tosa_mlir as convert
from tosa_tools import tosa_reference_model as reference

__version__ = converter.__version__
TYPES = {"f32": "f4", "f16": "f2", "i1": "?", "i8": "i1", "i16": "i2", "i32": "i4"}


def load(path: str) -> Callable[[list[Any]], list[Any]]:
    text, bytecode, binary = (f"{path}.{end}" for end in ["mlir", "mlirbc", "tosa"])
    try:
        # Only the bytecode stays readable from one release to the next.
        convert(path, bytecode, converter.TosaConverterOutputFormat.Bytecode)
        convert(path, text, converter.TosaConverterOutputFormat.Text)
        subprocess.run(
            ["tosa-translate", "--serialize", bytecode, "-o", binary], check=True
        )
    except (RuntimeError, subprocess.CalledProcessError) as error:
        raise NotImplementedError(error) from None
    # The reference model returns bare bytes, so the shapes and types come from the last line of the function.
    returned = re.findall(r"^    return .*", Path(text).read_text(), re.MULTILINE)[0]
    results = re.findall(r"tensor<((?:\d+x)*)(\w+)>", returned)
    if len(results) != returned.count("tensor<") or any(
        name not in TYPES for _, name in results
    ):
        raise NotImplementedError(f"it cannot read the results of: {returned}")

    def invoke(inputs: list[Any]) -> list[Any]:
        outputs, status = reference.run(Path(binary).read_bytes(), inputs)
        if status != reference.GraphStatus.TOSA_VALID:
            raise NotImplementedError(status.name)
        return [
            numpy.frombuffer(data, TYPES[name]).reshape(
                [int(n) for n in axes.split("x")[:-1]]
            )
            for data, (axes, name) in zip(outputs, results)
        ]

    return invoke
