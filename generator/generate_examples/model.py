"""Reads what the converter made: which operators it kept, and how it quantized the ports."""

import re
from typing import Any

from .framework import schema
from .quantization import Quantization
from .table import I8, I16, U8

_OPERATOR_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
_QUANTIZED_TYPES = {
    schema.TensorType.INT8: I8,
    schema.TensorType.INT16: I16,
    schema.TensorType.UINT8: U8,
}


class Model:
    def __init__(self, flatbuffer: bytes) -> None:
        model = schema.ModelT.InitFromPackedBuf(flatbuffer, 0)
        (signature,) = model.signatureDefs
        subgraph = model.subgraphs[signature.subgraphIndex]
        self._tensors = subgraph.tensors
        self._inputs = {port.name.decode(): port.tensorIndex for port in signature.inputs}
        self._outputs = {port.name.decode(): port.tensorIndex for port in signature.outputs}
        self._operators: list[tuple[str, Any]] = [
            (_OPERATOR_NAMES[model.operatorCodes[operator.opcodeIndex].builtinCode], operator)
            for operator in subgraph.operators or []
        ]

    def require(self, builtin: str, quantized: bool) -> None:
        """Refuses a model whose operator was folded away, rewritten or left in float."""
        kept = [operator for name, operator in self._operators if re.fullmatch(builtin, name)]
        if not kept:
            names = ", ".join(name for name, _ in self._operators) or "no operator"
            raise ValueError(f"the converter made {names} instead of {builtin}")
        operands = [index for operator in kept for index in operator.inputs if index >= 0]
        if quantized and not any(self._quantization(index) for index in operands):
            raise ValueError(f"the converter did not quantize {builtin}")

    def input_quantization(self, key: str) -> Quantization | None:
        index = self._inputs[key]
        for name, operator in self._operators:
            if name == "QUANTIZE" and operator.inputs[0] == index and not self._quantization(index):
                return self._quantization(operator.outputs[0], float_interface=True)
        return self._quantization(index)

    def output_quantization(self, key: str) -> Quantization | None:
        index = self._outputs[key]
        for name, operator in self._operators:
            if name == "DEQUANTIZE" and operator.outputs[0] == index:
                return self._quantization(operator.inputs[0], float_interface=True)
        return self._quantization(index)

    def _quantization(self, index: int, float_interface: bool = False) -> Quantization | None:
        tensor = self._tensors[index]
        params = tensor.quantization
        if tensor.type not in _QUANTIZED_TYPES or params is None or params.scale is None:
            return None
        dtype = _QUANTIZED_TYPES[tensor.type]
        return Quantization(
            dtype, float(params.scale[0]), int(params.zeroPoint[0]), float_interface
        )
