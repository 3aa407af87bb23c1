"""Reads a case that `--save_failures` wrote."""

import re
import struct
import zipfile
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import ml_dtypes
import numpy as np
from ai_edge_litert import schema_py_generated as schema

# Every output of every invoke, in order. Quantized values are in steps.
Results = list[np.ndarray]

NUMBERS = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 bool complex64"
DTYPES = {getattr(schema.TensorType, n.upper()): np.dtype(n) for n in NUMBERS.split()}
DTYPES[schema.TensorType.BFLOAT16] = np.dtype(ml_dtypes.bfloat16)
DTYPES[schema.TensorType.STRING] = np.dtype(object)


@dataclass
class Case:
    model: bytes
    inputs: list[list[np.ndarray]]
    expected: Results
    is_quantized: bool


def parse_model(model: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(bytearray(model), 0)


def grid(tensor: Any) -> tuple[float, int] | None:
    """The scale and the zero point of a quantized tensor."""
    quantization = tensor.quantization
    if (
        quantization is None
        or quantization.scale is None
        or len(quantization.scale) == 0
    ):
        return None
    return float(quantization.scale[0]), int(quantization.zeroPoint[0])


def decode(text: str, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "O":
        data = bytes.fromhex(text)
        (count,) = struct.unpack_from("<i", data)
        ends = struct.unpack_from(f"<{count + 1}i", data, 4)
        return np.array([data[a:b] for a, b in pairwise(ends)], dtype)
    parse = {"f": float, "V": float, "c": complex}.get(dtype.kind, int)
    return np.array([parse(word) for word in text.split(",") if word], dtype)


def shape_of(text: str) -> list[int]:
    return [int(word) for word in text.split(",") if word]


def read_case(archive: zipfile.ZipFile, name: str) -> Case:
    model = archive.read(f"cases/{name}.bin")
    main = parse_model(model).subgraphs[0]
    inputs = [main.tensors[index] for index in main.inputs]
    outputs = [main.tensors[index] for index in main.outputs]
    shapes = [
        list(tensor.shape) if tensor.shape is not None else [] for tensor in inputs
    ]
    case = Case(model, [], [], any(grid(tensor) for tensor in outputs))
    spec = archive.read(f"cases/{name}_tests.txt").decode()
    for step, body in re.findall(
        r"^(\w+) \{\n(.*?)^\}", spec, re.MULTILINE | re.DOTALL
    ):
        fields = re.findall(r'(\w+) \{\s*key: "[^"]*"\s*value: "([^"]*)"', body)
        fed, expected, bounds = (
            [value for label, value in fields if label == kind]
            for kind in ("input", "output", "bounds")
        )
        if step == "reshape":
            shapes = [shape_of(text) for text in fed]
            continue
        case.inputs.append(
            [
                decode(text, DTYPES[tensor.type]).reshape(shape)
                for text, tensor, shape in zip(fed, inputs, shapes)
            ]
        )
        for text, tensor, bound in zip(expected, outputs, bounds):
            dtype, steps = DTYPES[tensor.type], grid(tensor)
            # A spec holds the real values of a quantized int8 or int16 output.
            if steps and dtype in (np.int8, np.int16):
                values = np.round(decode(text, np.dtype(float)) / steps[0]) + steps[1]
            else:
                values = decode(text, dtype)
            case.expected.append(values.reshape(shape_of(bound.split(";")[0][6:])))
    return case
