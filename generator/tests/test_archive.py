import zipfile
from pathlib import Path

import numpy as np
import pytest

from generate_examples.archive import Example, write_zip


def example(label: str) -> Example:
    return Example(label, b"model", {"x": np.array([1])}, {"y": np.array([-1])})


def test_bytes_depend_on_neither_order_nor_time(tmp_path: Path) -> None:
    path = tmp_path / "neg.zip"
    write_zip(path, [example("neg_a=1"), example("neg_a=2")])
    first = path.read_bytes()
    write_zip(path, [example("neg_a=2"), example("neg_a=1")])
    assert path.read_bytes() == first
    with zipfile.ZipFile(path) as archive:
        assert archive.read("manifest.txt") == b"optest/neg_a=1\noptest/neg_a=2\n"
        assert {entry.date_time[0] for entry in archive.infolist()} == {1980}


def test_a_label_too_long_for_a_file_name_goes_in_the_manifest(tmp_path: Path) -> None:
    label = "neg_a=" + "1" * 240
    write_zip(tmp_path / "neg.zip", [example(label)])
    with zipfile.ZipFile(tmp_path / "neg.zip") as archive:
        assert archive.read("manifest.txt").decode() == f"optest/neg_1 optest/{label}\n"
        assert archive.read("optest/neg_1_tests.txt").startswith(b'load_model: "neg_1.bin"')
        assert archive.read("optest/neg_1.bin") == b"model"


def test_labels_with_one_test_name_are_refused(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="same test name"):
        write_zip(tmp_path / "neg.zip", [example("neg_a=[1,2]"), example("neg_a=[1.2]")])
    assert not list(tmp_path.iterdir())
