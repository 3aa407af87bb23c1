"""Exits 1 while the fault in report.md shows, 0 once it does not, and 2 if it cannot tell."""

from __future__ import annotations

import ctypes  # only: memory
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

try:
    import numpy as np
except ImportError:
    print("Please run: pip install ai-edge-litert numpy")
    sys.exit(2)

# The runner fills in these values, and keeps each part below only if its tag applies.
INVOKES = 1
ON_LOAD_ERROR = 2  # The exit status if the model cannot even be loaded.
ON_ERROR = 1  # That for any later refusal.
SECONDS = 60  # A run that takes longer has hung.
BLIND_SPOT = ""  # What this script cannot test.  # only: blind
KERNELS = ""  # only: interpreter compiled
THREADS = 1  # only: interpreter compiled
POISONED = [0]  # Tensors that the invoke must write.  # only: interpreter
NAMES = [["x"], ["y"]]  # Those of the inputs, and of the outputs.  # only: compiled
FULL_PRECISION = True  # only: gpu
PLUGIN = ""  # The first argument replaces this path.  # only: delegate adapter
OPTIONS = [["key", "value"]]  # only: delegate

HERE = Path(__file__).resolve().parent
MODEL = str(HERE / "model.tflite")
INPUTS, EXPECTED, LIMITS = (
    dict(np.load(HERE / f"{name}.npz")) for name in ("inputs", "expected", "limits")
)
FIXED, SHOWS, UNKNOWN = range(3)
VERDICT = 10  # The child adds this to its status, which tells it from a crash.


def inputs_of(invoke: int) -> list[Any]:
    return [INPUTS[key] for key in INPUTS if key.startswith(f"invoke{invoke}_")]


@contextmanager
def refusals(status: int = ON_ERROR) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001
        print(f"The model was refused: {error!r}")
        sys.exit(VERDICT + status)


# only: interpreter
def interpret() -> Iterator[list[Any]]:
    from ai_edge_litert import interpreter as litert

    delegates: list[Any] = []
    plugin = [*sys.argv, PLUGIN][1]  # only: delegate
    delegates.append(litert.load_delegate(plugin, dict(OPTIONS)))  # only: delegate
    with refusals(ON_LOAD_ERROR):
        model = litert.Interpreter(
            MODEL,
            num_threads=THREADS,
            experimental_op_resolver_type=litert.OpResolverType[KERNELS],
            experimental_delegates=delegates,
        )
    for invoke in range(INVOKES):
        fed = list(zip(model.get_input_details(), inputs_of(invoke)))
        resized = [(port, x) for port, x in fed if tuple(port["shape"]) != x.shape]
        with refusals():
            for port, x in resized:
                model.resize_tensor_input(port["index"], x.shape)
            if resized or invoke == 0:
                model.allocate_tensors()
        spares = []  # only: memory
        for index in POISONED if invoke == 0 or not resized else []:
            try:
                data = model.tensor(index)().reshape(-1).view(np.uint8)
            except ValueError:  # A dynamic tensor has no memory yet.
                continue
            # only: memory
            # A tensor starts at a multiple of 64 bytes, so the bytes up to the next one are unused.
            end = data.size and data.ctypes.data + data.size
            spares.append((ctypes.c_uint8 * (-end % 64)).from_address(end))
            spares[-1][:] = [0x6B] * len(spares[-1])
            # end
            data[:] = 0x6B
            del data
        for port, x in (pair for pair in fed if pair[1].size):
            is_text = x.dtype.kind == "S"
            model.set_tensor(port["index"], x if is_text else x.astype(port["dtype"]))
        with refusals():
            model.invoke()
        # only: memory
        kept = (
            np.array_equal(model.get_tensor(p["index"]), x, True)
            for p, x in fed
            if x.size
        )
        if not all(kept) or any(set(spare) - {0x6B} for spare in spares):
            print("The invoke changed an input, or wrote past the end of an output.")
            sys.exit(VERDICT + SHOWS)
        # end
        ports = model.get_output_details()
        with refusals():
            yield [
                np.zeros(port["shape"])
                if 0 in port["shape"]
                else model.get_tensor(port["index"])
                for port in ports
            ]


# end
# only: compiled
def run_compiled() -> Iterator[list[Any]]:
    from ai_edge_litert import compiled_model as litert

    options = litert.Options()
    options.cpu_options.num_threads = THREADS
    options.cpu_options.kernel_mode = litert.CpuKernelMode[KERNELS]
    options.hardware_accelerators |= litert.HardwareAccelerator.GPU  # only: gpu
    options.gpu_options.enforce_f32 = FULL_PRECISION  # only: gpu
    with refusals(ON_LOAD_ERROR):
        model = litert.CompiledModel.from_file(MODEL, options=options)
        key = model.get_signature_by_index(0)["key"]
        fed = {name: model.create_input_buffer_by_name(key, name) for name in NAMES[0]}
        got = {name: model.create_output_buffer_by_name(key, name) for name in NAMES[1]}
    for invoke in range(INVOKES):
        like = [EXPECTED[f"invoke{invoke}_output{n}"] for n in range(len(got))]
        for buffer, x in zip(fed.values(), inputs_of(invoke)):
            buffer.write(x)
        for buffer, y in zip(got.values(), like):
            buffer.write(np.full(y.nbytes, 0x6B, np.uint8).view(y.dtype))
        with refusals():
            model.run_by_name(key, fed, got)
        yield [
            b.read(y.size, y.dtype).reshape(y.shape) for b, y in zip(got.values(), like)
        ]


# end
# only: adapter
def run_adapter() -> Iterator[list[Any]]:
    import runpy

    plugin = Path([*sys.argv, PLUGIN][1])
    sys.path.insert(0, str(plugin.parent))
    load = runpy.run_path(str(plugin))["load"]
    with refusals(ON_LOAD_ERROR):
        compute = load(MODEL)
    with refusals():
        yield from [
            [np.array(y) for y in compute(inputs_of(n))] for n in range(INVOKES)
        ]


# end
def is_right(key: str, got: Any) -> bool:
    expected = EXPECTED[key]
    got = got.astype("S") if got.dtype == object else got
    got = got.reshape(-1)  # only: flat
    if got.shape != expected.shape:
        print(f"{key} has the shape {got.shape}; expected {expected.shape}")
        return False
    right = got == expected
    if key in LIMITS:
        # A number is right between any pair of its limits. Where those are NaN, it must be exact.
        right, numbers = True, got.astype(np.result_type(expected, float))
        for part in (np.real, np.imag):
            y, (low, high) = part(numbers), part(LIMITS[key])
            is_within = (low <= y) & (y <= high) | (low == -np.inf) & (high == np.inf)
            is_same = (part(got) == part(expected)) | np.isnan(y) & np.isnan(
                part(expected)
            )
            right &= np.where(np.isnan(low), is_same, is_within).any(axis=0)
    for index in map(tuple, np.argwhere(np.logical_not(right))[:5].tolist()):
        print(f"{key}{list(index)} is {got[index]}; expected {expected[index]}")
    # only: lean
    for weights, most in zip(
        LIMITS.get(f"{key}_weights", []), LIMITS.get(f"{key}_most", [])
    ):
        if abs(lean := weights @ (got.astype(float) - expected).ravel()) > most:
            print(f"{key} leans by {lean:.2f} steps on average; {most:.2f} is allowed")
            return False
    # end
    # only: signal
    if (most := LIMITS.get(f"{key}_norm")) is not None:
        errors = (got.astype(complex) - expected)[np.isfinite(expected)]
        if (norm := np.linalg.norm(errors)) > most:
            print(
                f"The errors of {key} have the norm {norm:.4g}; {most:.4g} is allowed"
            )
            return False
    # end
    return bool(np.all(right))


def check() -> None:
    runs = list(interpret())  # only: interpreter
    runs = list(run_compiled())  # only: compiled
    runs = list(run_adapter())  # only: adapter
    got = {
        f"invoke{i}_output{n}": y
        for i, run in enumerate(runs)
        for n, y in enumerate(run)
    }
    if [key for key in EXPECTED if not is_right(key, got[key])]:
        sys.exit(VERDICT + SHOWS)
    print("The outputs are right.")
    print(BLIND_SPOT)  # only: blind
    sys.exit(VERDICT + UNKNOWN)  # only: blind
    sys.exit(VERDICT + FIXED)  # only: sighted


if __name__ == "__main__":
    # The model runs in a process of its own, since it may crash or hang.
    child = multiprocessing.Process(target=check)
    child.start()
    child.join(SECONDS)
    status = child.exitcode
    child.kill()
    if status == 1:  # Python has raised an exception of its own, and printed it.
        sys.exit(UNKNOWN)
    if status is None or status - VERDICT not in range(3):
        print("It hangs." if status is None else f"It crashed, with status {status}.")
        sys.exit(SHOWS)
    sys.exit(status - VERDICT)
