"""Checks diff and record on real models: check_models.py RUNNER DELEGATE MEDIAPIPE MOBILENETS SCRATCH."""

import json
import random
import struct
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEEDS = 20
CANNOT_LOAD = {
    "selfie_segmentation",
    "selfie_segmentation_landscape",
    "face_landmark_with_attention",
}
CONVOLUTIONS = {3, 4}
FLOAT_FORMATS = {0: "f", 1: "e"}

Case = dict[str, Any]


@dataclass
class Table:
    """A table in a flatbuffer, read apart from the runner's own reader."""

    data: bytes
    at: int

    def number(self, at: int, form: str = "i") -> int:
        return int(struct.unpack_from("<" + form, self.data, at)[0])

    def field(self, slot: int) -> int:
        vtable = self.at - self.number(self.at)
        offset = (
            self.number(vtable + 4 + 2 * slot, "H")
            if 4 + 2 * slot < self.number(vtable, "H")
            else 0
        )
        return offset and self.at + offset

    def scalar(self, slot: int, form: str = "i") -> int:
        return self.field(slot) and self.number(self.field(slot), form)

    def vector(self, slot: int, width: int = 4) -> range:
        if not self.field(slot):
            return range(0)
        start = self.field(slot) + self.number(self.field(slot)) + 4
        return range(start, start + width * self.number(start - 4), width)

    def integers(self, slot: int) -> list[int]:
        return [self.number(at) for at in self.vector(slot)]

    def tables(self, slot: int) -> list["Table"]:
        return [Table(self.data, at + self.number(at)) for at in self.vector(slot)]


class Model:
    def __init__(self, data: bytes) -> None:
        self.root = Table(data, int.from_bytes(data[:4], "little"))
        main = self.root.tables(2)[0]
        self.tensors, self.ops = main.tables(0), main.tables(3)

    def output_name(self, op: int) -> str:
        """As the test delegate's options spell it."""
        name = self.tensors[self.ops[op].integers(2)[0]].vector(3, 1)
        text = self.root.data[name.start : name.stop].decode()
        return text.replace(";", "?").replace(":", "?")

    def middle_convolution(self) -> int:
        codes = [
            max(code.scalar(0, "b"), code.scalar(3)) for code in self.root.tables(1)
        ]
        convolutions = [
            index
            for index, op in enumerate(self.ops)
            if codes[op.scalar(0)] in CONVOLUTIONS
        ]
        return convolutions[len(convolutions) // 2]

    def stored(self, index: int) -> tuple[Table, range]:
        """The tensor that this one is unpacked from, and where its bytes are."""
        producers = {
            output: other for other in self.ops for output in other.integers(2)
        }
        while index in producers:
            index = producers[index].integers(1)[0]
        tensor = self.tensors[index]
        return tensor, self.root.tables(4)[tensor.scalar(2)].vector(0, 1)

    def can_be_scaled(self, op: int) -> bool:
        """The test delegate scales only float32, and a bias of zeros stays as it is."""
        result = self.ops[op].integers(2)[0]
        _, span = self.stored(result)
        is_zero = span and not any(self.root.data[span.start : span.stop])
        return self.tensors[result].scalar(1, "b") == 0 and not is_zero

    def with_scaled_weights(self, op: int) -> bytes:
        tensor, span = self.stored(self.ops[op].integers(1)[1])
        letter = FLOAT_FORMATS[tensor.scalar(1, "b")]
        form = f"<{len(span) // struct.calcsize(letter)}{letter}"
        data = bytearray(self.root.data)
        struct.pack_into(
            form,
            data,
            span.start,
            *(1.05 * x for x in struct.unpack_from(form, data, span.start)),
        )
        return bytes(data)


def require(condition: object, what: object) -> None:
    if not condition:
        sys.exit(f"error: {what}")


@dataclass
class Checks:
    runner: str
    delegate: str
    scratch: Path

    def run(self, *arguments: object, status: int | None = None) -> list[Case]:
        command = [self.runner, *map(str, arguments), "--format=jsonl", "--timeout=300"]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        require(ended.returncode in ((0, 1) if status is None else (status,)), ended)
        return [
            event
            for event in map(json.loads, ended.stdout.splitlines())
            if event["event"] == "case"
        ]

    def exact(self, models: list[Path]) -> None:
        """Healthy kernels are within the exact bounds, and a wrong convolution is not."""
        for kernels in ("builtin", "reference", "xnnpack"):
            side = [f"--kernels={kernels}", "--baseline_kernels=exact"]
            cases = self.run("diff", *models, *side, "--trials=1", status=0)
            require(all(case["outcome"] == "pass" for case in cases), cases)
            worst = max(case["op_by_op"]["error_ratio"] for case in cases)
            print(f"{kernels}: the worst op is at {worst:.2f} of its exact bound")
        for path in models:
            model = Model(path.read_bytes())
            op = model.middle_convolution()
            options = f"fault:wrong;by:0.001;tensor:{model.output_name(op)}"
            side = [
                f"--external_delegate_path={self.delegate}",
                f"--external_delegate_options={options}",
                "--baseline_kernels=exact",
            ]
            (case,) = self.run("diff", path, *side, "--trials=1", status=1)
            require(case["wrong_side"] == "tested", case)

    def replay(self, models: list[Path]) -> None:
        healthy: list[Case] = []
        changed: list[Case] = []
        recording = self.scratch / "recording.zip"
        for path in models:
            if path.stem in CANNOT_LOAD:
                (case,) = self.run("record", path, f"--output={recording}", status=1)
                require("unresolved custom op" in case["message"], case)
                continue
            flags = ["--kernels=exact", f"--trials={SEEDS}", f"--output={recording}"]
            self.run("record", path, *flags, status=0)
            folder = self.scratch / path.stem
            with zipfile.ZipFile(recording) as archive:
                archive.extractall(folder)
            green = self.run(folder, "--kernels=xnnpack", status=0)
            model = Model(path.read_bytes())
            altered = model.with_scaled_weights(model.middle_convolution())
            for file in folder.rglob("*.bin"):
                file.write_bytes(altered)
            red = self.run(folder, "--kernels=xnnpack")
            caught = sum(case["outcome"] == "mismatch" for case in red)
            worst = min(case["snr_db"] for case in green)
            print(
                f"{path.stem}: worst healthy SNR {worst:.1f} dB; {caught} of {len(red)} changed runs are red"
            )
            healthy += green
            changed += red
        require(
            len(healthy) == 11 * SEEDS
            and all(case["verdict"] == "ok" for case in healthy),
            "too few ran",
        )
        caught = sum(case["outcome"] == "mismatch" for case in changed)
        print(
            f"{len(healthy)} healthy runs are green; {caught} of {len(changed)} changed runs are red"
        )
        require(caught >= 0.97 * len(changed), "under 97% of the changed runs are red")

    def spoil(self, path: Path, op: int) -> None:
        name, saved = (
            Model(path.read_bytes()).output_name(op),
            self.scratch / "saved.zip",
        )
        side = [
            f"--external_delegate_path={self.delegate}",
            f"--external_delegate_options=fault:wrong;tensor:{name}",
        ]
        (case,) = self.run(
            "diff",
            path,
            *side,
            "--trials=1",
            "--localize",
            f"--save_failures={saved}",
            status=1,
        )
        found = case["localized"]
        print(
            f"{path.stem}: spoiled op {op} of {found['model_ops']}, found {found['index']} ({found['op']})"
            f" in {found['model_lengths']} lengths; saved {case['saved']['model_bytes']} bytes"
        )
        require(found["index"] == op and found["model_lengths"] < 30, case["message"])
        require(
            self.run(saved, *side, status=1)[0]["outcome"] == "mismatch",
            "the saved case is not a mismatch",
        )
        self.run(saved, status=0)

    def localize(self, path: Path) -> None:
        count = len(Model(path.read_bytes()).ops)
        require(count > 100, f"{path} has only {count} ops")
        for op in sorted(random.Random(1).sample(range(count), 10)):
            self.spoil(path, op)

    def quantized(self, folder: Path) -> None:
        for kernels in ("builtin", "reference", "xnnpack"):
            side = [f"--kernels={kernels}", "--baseline_kernels=exact"]
            self.run("diff", folder, *side, "--trials=1", status=0)
        for case in self.run(
            "diff", folder, "--kernels=xnnpack", "--trials=1", status=0
        ):
            ends, worst = (
                [errors.get("max_error_steps"), errors["snr_db"]]
                for errors in (case, case["op_by_op"])
            )
            print(
                f"{case['suite']}: steps and SNR are {ends} from end to end, and {worst} in the worst op"
            )
            require(
                case["verdict"] == "ok" and case["op_by_op"]["agreeing_ops"] > 60, case
            )
        path = folder / "mobilenet_int8.tflite"
        self.spoil(path, len(Model(path.read_bytes()).ops) // 2)


def main() -> None:
    runner, delegate, mediapipe, mobilenets, scratch = sys.argv[1:]
    checks = Checks(runner, delegate, Path(scratch))
    models = {path.stem: path for path in sorted(Path(mediapipe).rglob("*.tflite"))}
    checks.localize(models["face_detection_short_range"])
    checks.quantized(Path(mobilenets))
    checks.exact([path for path in models.values() if path.stem not in CANNOT_LOAD])
    checks.replay(list(models.values()))


if __name__ == "__main__":
    main()
