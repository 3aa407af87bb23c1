#!/usr/bin/env python3
"""Gives each fuzz target valid files to start from, since random bytes rarely get past a header.

usage: seed.py [ZIP...]

It takes the repository's cases and samples, and those of each ZIP, such as ONNX's wheel or the file that
`runner conformance --output` writes. It needs NumPy and Pillow.
"""

import gzip
import hashlib
import io
import struct
import sys
import tarfile
import wave
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# Small inputs run faster, and reach the same code.
MAX_BYTES = 8192
TARGETS_BY_ENDING = {
    "_tests.txt": ["spec"],
    "manifest.txt": ["manifest"],
    ".bin": ["model", "exact"],
    ".onnx": ["onnx"],
    ".pb": ["onnx"],
}


def zip_entries(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            for ending, targets in TARGETS_BY_ENDING.items():
                if entry.filename.endswith(ending) and entry.file_size <= MAX_BYTES:
                    yield from ((target, archive.read(entry)) for target in targets)


def small_tar() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(ROOT / "rustfmt.toml", "cases/manifest.txt")
    return packed.getvalue()


def board_script() -> bytes:
    """What a healthy board answers, as `backend/micro/fuzzing.rs` reads it."""
    greeting = b"\x01\0\0\0\0\0\x01\0\0\x04\0\0a\nb\nc\nd\n"
    replies = [greeting, *[b""] * 5, b"\x04\0\0\0\x01\0\0\0", b"abcd"]
    return b"".join(bytes([len(reply), 0x80]) + reply for reply in replies)


def adapter_replies() -> Iterator[bytes]:
    for reply in [
        b'{"reply":"outputs","outputs":[{"type":"int8","shape":[2],"bytes":2}]}',
        b'{"reply":"outputs","outputs":[{"type":"string","shape":[],"bytes":2}]}',
        b'{"reply":"prepared","partitions":[{"inputs":[0,-1],"outputs":[1]}]}',
        b'{"reply":"started","version":"1","name":"a","libraries":["b"]}',
        b'{"reply":"raised","class":"a","words":"b","traceback":"c"}',
    ]:
        yield struct.pack("<QQ", len(reply), 2) + reply + b"ab"


def input_files() -> Iterator[bytes]:
    pixels = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    writers: list[Callable[[io.BytesIO], object]] = [
        lambda file: np.save(file, np.asfortranarray(pixels, ">f4")),
        lambda file: np.save(file, np.array(["a", "bc"])),
        lambda file: np.savez(file, x=pixels),
        lambda file: np.savez_compressed(file, pixels, pixels > 9),
        lambda file: Image.fromarray(pixels).save(file, "PNG"),
        lambda file: Image.fromarray(pixels).quantize(4).save(file, "PNG"),
        lambda file: Image.fromarray(pixels).save(file, "JPEG"),
        lambda file: Image.fromarray(pixels).save(file, "JPEG", progressive=True),
        write_sound,
    ]
    for write in writers:
        write(file := io.BytesIO())
        yield file.getvalue()


def write_sound(file: io.BytesIO) -> None:
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(40)))


def seeds(more_zips: list[Path]) -> Iterator[tuple[str, bytes]]:
    zips = [
        path
        for folder in ["testdata", "edge-cases", "docs", "tests/samples"]
        for path in (ROOT / folder).glob("*.zip")
    ]
    for path in zips + more_zips:
        yield from zip_entries(path)
    yield from (
        ("archive", path.read_bytes())
        for path in zips
        if path.stat().st_size <= MAX_BYTES
    )
    yield from [("archive", small_tar()), ("archive", gzip.compress(small_tar()))]
    samples = (ROOT / "tests/samples").iterdir()
    yield from (
        ("results", path.read_bytes()) for path in samples if path.suffix != ".zip"
    )
    yield "micro", board_script()
    yield from (("adapter", reply) for reply in adapter_replies())
    yield from (("input", file) for file in input_files())


def main(more_zips: list[Path]) -> None:
    for target, content in seeds(more_zips):
        folder = HERE / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main([Path(path) for path in sys.argv[1:]])
