"""Runs an adapter for the runner. `message.rs` describes what the two say to each other."""

from __future__ import annotations

import faulthandler
import json
import os
import struct
import sys
import traceback
import types
from typing import Any, BinaryIO

GREETING = b"\n\0tflite-op-runner adapter\n"

# It is imported once a missing one can be reported.
numpy: Any


class Mistake(Exception):
    """The adapter or its Python is not as it should be. The text says what to do."""


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keeps standard input and output for the runner. What libraries print then goes to standard error."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def element_type(name: str) -> Any:
    if name != "bfloat16":
        return numpy.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise NotImplementedError("bfloat16 needs the package ml_dtypes") from None
    return ml_dtypes.bfloat16


def to_array(port: dict[str, Any], data: bytes) -> Any:
    if port["type"] != "string":
        flat = numpy.frombuffer(data, element_type(port["type"])).copy()
        return flat.reshape(port["shape"])
    # TFLite stores a count, then where each string starts and the last one ends.
    count = struct.unpack_from("<i", data)[0] if data else 0
    ends = struct.unpack_from(f"<{count + 1}i", data, 4) if count else ()
    strings = [data[start:end] for start, end in zip(ends, ends[1:])]  # noqa: RUF007
    return numpy.array(strings, object).reshape(port["shape"])


def from_array(position: int, array: Any) -> tuple[dict[str, Any], bytes]:
    if not isinstance(array, (numpy.ndarray, numpy.generic)):
        raise Mistake(
            f"output {position} is of the type {type(array).__name__};"
            " make it an array with numpy.asarray"
        )
    array = numpy.asarray(array)
    name, data = array.dtype.name, b""
    if array.dtype.kind in "OSU":
        strings = [s.encode() if isinstance(s, str) else s for s in array.flat]
        ends = [4 * (len(strings) + 2)]
        for string in strings:
            ends.append(ends[-1] + len(string))
        name = "string"
        data = struct.pack(f"<{len(ends) + 1}i", len(strings), *ends) + b"".join(
            strings
        )
    elif array.dtype.byteorder == ">":
        data = array.byteswap().tobytes()
    else:
        data = array.tobytes()
    return {"type": name, "shape": array.shape, "bytes": len(data)}, data


class Host:
    """Each kind of request is a method, which returns the reply and its data."""

    adapter: Any
    invoke_model: Any = None
    awaits_begin = False

    def start(self, _: bytes, file: str, settings: Any) -> tuple[Any, bytes]:
        global numpy
        try:
            import numpy
        except ImportError as error:
            raise Mistake(
                f"{sys.executable} cannot import numpy ({error});"
                f" run `{sys.executable} -m pip install numpy`"
            ) from None
        # Its folder comes last, so that a file called openvino.py does not hide the package.
        sys.path.append(os.path.dirname(file))
        sys.argv = [file]
        self.adapter = sys.modules["__adapter__"] = types.ModuleType("__adapter__")
        self.adapter.__file__ = file
        with open(file, "rb") as source:
            code = compile(source.read(), file, "exec", dont_inherit=True)
        exec(code, vars(self.adapter))  # noqa: S102
        if not callable(getattr(self.adapter, "load", None)):
            raise Mistake(
                "it has no function `load`; define `def load(path)`,"
                " which returns a function from a list of inputs to a list of outputs"
            )
        about = {} if settings is None else self.adapter.start(**settings)
        version = str(getattr(self.adapter, "__version__", ""))
        return {"reply": "started", "version": version, **about}, b""

    def begin(self, _: bytes, fork: bool) -> tuple[Any, bytes]:
        """With `fork`, a child takes the requests from here on, and this process replies when it has ended."""
        child = os.fork() if fork else 0
        self.awaits_begin = child != 0
        if child:
            return {"reply": "ended", "status": os.waitpid(child, 0)[1]}, b""
        # A delegate that cannot be made should stop the run, and not fail each case.
        self.adapter.new_delegates()
        return {"reply": "done"}, b""

    def end(self, _: bytes) -> tuple[Any, bytes]:
        os._exit(0)

    def load(self, _: bytes, path: str) -> tuple[Any, bytes]:
        # A device may hold only one model.
        self.invoke_model = None
        self.invoke_model = self.adapter.load(path)
        if not callable(self.invoke_model):
            raise Mistake(
                f"`load` returned {type(self.invoke_model).__name__};"
                " it must return a function from a list of inputs to a list of outputs"
            )
        return {"reply": "done"}, b""

    def prepare(
        self, _: bytes, path: str | None, threads: int, **settings: Any
    ) -> tuple[Any, bytes]:
        if path is not None:
            self.invoke_model = self.adapter.load(path, threads)
        partitions = self.invoke_model.prepare(**settings)
        return {"reply": "prepared", "partitions": partitions}, b""

    def invoke(self, data: bytes, inputs: list[dict[str, Any]]) -> tuple[Any, bytes]:
        arrays, start = [], 0
        for port in inputs:
            arrays.append(to_array(port, data[start : start + port["bytes"]]))
            start += port["bytes"]
        outputs = self.invoke_model(arrays)
        if not isinstance(outputs, (list, tuple)):
            raise Mistake(
                f"`invoke` returned {type(outputs).__name__}; it must return a list"
                " with one array for each output, even if there is only one"
            )
        encoded = [from_array(*output) for output in enumerate(outputs)]
        reply = {"reply": "outputs", "outputs": [port for port, _ in encoded]}
        return reply, b"".join(data for _, data in encoded)

    def release(self, _: bytes) -> tuple[Any, bytes]:
        self.invoke_model = None
        return {"reply": "done"}, b""


def printable(text: str) -> str:
    """A file's name may hold half a surrogate pair, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def failure(error: BaseException) -> dict[str, Any]:
    words = printable(str(error))
    if isinstance(error, Mistake):
        return {"reply": "mistake", "words": words}
    if isinstance(error, NotImplementedError):
        return {"reply": "declined", "words": words}
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    return {
        "reply": "raised",
        "class": type(error).__name__,
        "words": words,
        "traceback": printable("".join(lines)),
    }


def main() -> None:
    requests, replies = take_pipes()
    faulthandler.enable(all_threads=False)
    host = Host()
    replies.write(GREETING)
    while True:
        replies.flush()
        sizes = requests.read(16)
        if not sizes:
            return
        header_size, data_size = struct.unpack("<QQ", sizes)
        request = json.loads(requests.read(header_size))
        data = requests.read(data_size)
        kind = request.pop("request")
        # It was meant for a child that has died, and has had that death for its reply.
        if host.awaits_begin and kind != "begin":
            continue
        try:
            reply, data = getattr(host, kind)(data, **request)
        except BaseException as error:  # noqa: BLE001
            reply, data = failure(error), b""
        header = json.dumps(reply).encode()
        replies.write(struct.pack("<QQ", len(header), len(data)) + header + data)


# An adapter that uses `multiprocessing` imports this file again.
if __name__ == "__main__":
    main()
