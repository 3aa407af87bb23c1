"""Runs the models of an op zip on LiteRT's Python interpreter, as a program of one's own would.

usage: litert_python.py ZIP REPEATS

This is the baseline of `--adapter=litert`. It invokes each model as often as its spec does, on zeros.
"""

import sys
import zipfile

import numpy
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def run(model: bytes, invokes: int) -> None:
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        model_content=model, experimental_op_resolver_type=kernels
    )
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    for _ in range(invokes):
        for port in inputs:
            interpreter.set_tensor(
                port["index"], numpy.zeros(port["shape"], port["dtype"])
            )
        interpreter.invoke()
        for port in outputs:
            interpreter.get_tensor(port["index"])


def main(path: str, repeats: int) -> None:
    with zipfile.ZipFile(path) as suite:
        names = [name[:-4] for name in suite.namelist() if name.endswith(".bin")]
        cases = [
            (
                suite.read(f"{name}.bin"),
                suite.read(f"{name}_tests.txt").count(b"invoke {"),
            )
            for name in names
        ]
    for model, invokes in cases * repeats:
        run(model, invokes)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], int(sys.argv[2]))
