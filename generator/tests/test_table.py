import pytest

from generate_examples.table import F32, I32, grid, label, row, rows


def test_label_is_spelt_as_upstream_spells_it() -> None:
    params = {"shape": [1, 3], "padding": "SAME", "dtype": F32, "fully_quantize": True}
    assert label("add", params) == (
        "add_dtype=tf.float32,fully_quantize=True,padding='SAME',shape=[1,3]"
    )


def test_tables_add_and_multiply() -> None:
    table = grid(dtype=[F32, I32]) * rows("a b", (1, 2)) + row(a=3)
    assert list(table) == [{"dtype": F32, "a": 1, "b": 2}, {"dtype": I32, "a": 1, "b": 2}, {"a": 3}]


def test_a_parameter_cannot_be_set_twice() -> None:
    with pytest.raises(TypeError, match="dtype"):
        row(dtype=F32) * row(dtype=I32)
