"""The text of a case's `_tests.txt`."""

import itertools
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .samplers import Array


def _string_buffer(strings: Sequence[bytes]) -> bytes:
    """TFLite's layout: the count, where each string starts and the last one ends, the bytes."""
    count = len(strings)
    offsets = itertools.accumulate(map(len, strings), initial=4 * (count + 2))
    return struct.pack(f"<{count + 2}i", count, *offsets) + b"".join(strings)


def _shortest(number: np.floating[Any]) -> str:
    plain = np.format_float_positional(number, trim="-")
    scientific = np.format_float_scientific(number, trim="-", exp_digits=1).replace("+", "")
    return min(plain, scientific, key=len)


def format_values(tensor: Array) -> str:
    if tensor.dtype == object:
        return _string_buffer(list(tensor.flat)).hex()
    if tensor.dtype.kind == "f":
        return ",".join(map(_shortest, tensor.flat))
    return ",".join(str(int(number)) for number in tensor.flat)


def _format_shape(tensor: Array) -> str:
    return ",".join(map(str, tensor.shape))


def format_spec(model_file: str, inputs: Mapping[str, Array], outputs: Mapping[str, Array]) -> str:
    """One reshape and one invoke: upstream rejects a second `output_shape` for a tensor."""

    def field(name: str, key: str, value: str) -> str:
        return f'  {name} {{ key: "{key}" value: "{value}" }}'

    lines = [
        f'load_model: "{model_file}"',
        "reshape {",
        *(field("input", key, _format_shape(tensor)) for key, tensor in inputs.items()),
        "}",
        "invoke {",
        *(field("input", key, format_values(tensor)) for key, tensor in inputs.items()),
        *(field("output", key, format_values(tensor)) for key, tensor in outputs.items()),
        *(field("output_shape", key, _format_shape(tensor)) for key, tensor in outputs.items()),
        "}",
    ]
    return "\n".join(lines) + "\n"
