"""Ways to compute a case's answer that share nothing with the exact evaluator."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from definitions import DEFINITIONS
from saved_cases import DTYPES, Case, Results, decode, grid, parse_model

KERNEL_SETS = {
    "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "reference": "BUILTIN_REF",
    "xnnpack": "BUILTIN",
    "unshared": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
}
OP_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items()}


def silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def in_child(function: Callable[..., Results], *arguments: Any) -> Results | None:
    """None if it fails or dies. LiteRT and TensorFlow also cannot share a process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence) as child:
        try:
            return child.submit(function, *arguments).result()
        except (BrokenProcessPool, RuntimeError, ValueError):
            return None


def interpret(
    kernels: str,
    model: bytes,
    invokes: list[list[np.ndarray]],
    poisons: bool,
    threads: int,
) -> Results:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=model,
        num_threads=threads,
        experimental_op_resolver_type=OpResolverType[KERNEL_SETS[kernels]],
        experimental_preserve_all_tensors=kernels == "unshared",
    )
    interpreter.allocate_tensors()
    results = []
    for inputs in invokes:
        for port in interpreter.get_output_details() if poisons else []:
            # A dynamic tensor has no memory before its first invoke.
            with suppress(ValueError):
                poison = np.empty(port["shape"], port["dtype"])
                poison.reshape(-1).view(np.uint8).fill(0x6B)
                interpreter.set_tensor(port["index"], poison)
        for port, value in zip(interpreter.get_input_details(), inputs):
            if value.size:
                interpreter.set_tensor(port["index"], value)
        interpreter.invoke()
        for port in interpreter.get_output_details():
            is_empty = 0 in port["shape"]
            results.append(
                np.zeros(port["shape"])
                if is_empty
                else interpreter.get_tensor(port["index"])
            )
    return results


def run_on(
    kernels: str,
    model: bytes,
    invokes: list[list[np.ndarray]],
    poisons: bool = False,
    threads: int = 1,
) -> Results | None:
    """With `poisons`, an output that nothing writes cannot be right by chance."""
    return in_child(interpret, kernels, model, invokes, poisons, threads)


def densified(stored: np.ndarray, tensor: Any) -> np.ndarray:
    """A matrix that stores only some blocks of each row."""
    blocks = tensor.sparsity.dimMetadata[1]
    columns = blocks.arrayIndices.values
    rows = np.repeat(np.arange(tensor.shape[0]), np.diff(blocks.arraySegments.values))
    stored = stored.reshape(len(columns), -1)
    dense = np.zeros(tensor.shape, stored.dtype)
    dense.reshape(len(dense), -1, stored.shape[1])[rows, columns] = stored
    return dense


def constant(model: Any, tensor: Any) -> np.ndarray | None:
    data = model.buffers[tensor.buffer].data
    shape = [] if tensor.shape is None else list(tensor.shape)
    if data is None or len(data) == 0:
        return np.zeros(shape) if 0 in shape or tensor.isVariable else None
    if tensor.type == schema.TensorType.STRING:
        return decode(bytes(data).hex(), np.dtype(object)).reshape(shape)
    if tensor.sparsity is not None:
        return densified(np.frombuffer(bytes(data), DTYPES[tensor.type]), tensor)
    if tensor.type != schema.TensorType.INT4:
        return np.frombuffer(bytes(data), DTYPES[tensor.type]).reshape(shape)
    pairs = np.frombuffer(bytes(data), np.int8)
    return (
        np.stack([pairs << 4 >> 4, pairs >> 4], 1)
        .ravel()[: np.prod(shape)]
        .reshape(shape)
    )


def dequantized(model: Any, tensor: Any, values: np.ndarray) -> np.ndarray:
    quantization = tensor.quantization
    if quantization is not None and quantization.details is not None:
        scales = constant(
            model, model.subgraphs[0].tensors[quantization.details.scales]
        )
        return np.asarray(
            values
            * np.repeat(np.asarray(scales, float), quantization.details.blockSize, -1)
        )
    if not grid(tensor):
        return values
    along = [
        -1 if axis == quantization.quantizedDimension else 1
        for axis in range(values.ndim)
    ]
    scale, zero = (
        np.reshape(numbers, along if len(numbers) > 1 else []).astype(float)
        for numbers in (quantization.scale, quantization.zeroPoint)
    )
    return np.asarray((values - zero) * scale)


def in_steps(case: Case, results: Results | None) -> Results | None:
    """Real results as the case's outputs hold them, but not rounded."""
    main = parse_model(case.model).subgraphs[0]
    outputs = [main.tensors[index] for index in main.outputs] * len(case.inputs)

    def convert(tensor: Any, values: np.ndarray) -> np.ndarray:
        if not (steps := grid(tensor)):
            return np.asarray(values)
        ends = np.iinfo(DTYPES[tensor.type])
        return np.asarray(np.clip(values / steps[0] + steps[1], ends.min, ends.max))

    return None if results is None else list(map(convert, outputs, results))


def real_inputs(case: Case) -> list[list[np.ndarray]]:
    model = parse_model(case.model)
    tensors = [model.subgraphs[0].tensors[index] for index in model.subgraphs[0].inputs]
    return [
        [dequantized(model, *pair) for pair in zip(tensors, values)]
        for values in case.inputs
    ]


def floats(case: Case) -> Results | None:
    """The same model with every quantized or float16 tensor as float32, on LiteRT's float kernels."""
    model, original = parse_model(case.model), parse_model(case.model)
    for tensor in model.subgraphs[0].tensors:
        is_blockwise = tensor.quantization is not None and tensor.quantization.details
        if grid(tensor) or is_blockwise or tensor.type == schema.TensorType.FLOAT16:
            values = None if tensor.isVariable else constant(original, tensor)
            if values is not None and values.size:
                reals = dequantized(original, tensor, values).astype(np.float32)
                model.buffers.append(schema.BufferT())
                model.buffers[-1].data = np.frombuffer(reals.tobytes(), np.uint8)
                tensor.buffer = len(model.buffers) - 1
            tensor.type = schema.TensorType.FLOAT32
            tensor.quantization = tensor.sparsity = None
    for op in model.subgraphs[0].operators:
        op.intermediates = None
    for code in model.operatorCodes:
        code.version = 1
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    inputs = [
        [
            value.astype(np.float32) if value.dtype.kind == "f" else value
            for value in invoke
        ]
        for invoke in real_inputs(case)
    ]
    return in_steps(case, run_on("builtin", bytes(builder.Output()), inputs))


def evaluate_subgraph(model: Any, number: int, inputs: Results) -> Results:
    subgraph = model.subgraphs[number]
    values = dict(zip(subgraph.inputs, inputs))

    def value(index: int) -> Any:
        if index in values or index < 0:
            return values.get(index)
        tensor = subgraph.tensors[index]
        return dequantized(model, tensor, np.asarray(constant(model, tensor)))

    for op in subgraph.operators:
        name = OP_NAMES[model.operatorCodes[op.opcodeIndex].builtinCode]
        options = op.builtinOptions or op.builtinOptions2
        operands = map(value, op.inputs)
        if name == "WHILE":
            answer = list(operands)
            while evaluate_subgraph(model, options.condSubgraphIndex, answer)[0]:
                answer = evaluate_subgraph(model, options.bodySubgraphIndex, answer)
        else:
            answer = DEFINITIONS[name](options, *operands)
        values.update(zip(op.outputs, answer if isinstance(answer, list) else [answer]))
    return [np.asarray(values[index]) for index in subgraph.outputs]


def evaluate_definition(case: Case) -> Results:
    model = parse_model(case.model)
    with np.errstate(all="ignore"):
        invokes = [evaluate_subgraph(model, 0, inputs) for inputs in real_inputs(case)]
    return [result for results in invokes for result in results]


def definition(case: Case) -> Results | None:
    return in_steps(case, in_child(evaluate_definition, case))


WITNESSES: dict[str, Callable[[Case], Results | None]] = {
    "builtin": lambda case: run_on("builtin", case.model, case.inputs),
    "reference": lambda case: run_on("reference", case.model, case.inputs),
    "unshared": lambda case: run_on("unshared", case.model, case.inputs),
    "floats": floats,
    "numpy": definition,
    "tensorflow": definition,
}
