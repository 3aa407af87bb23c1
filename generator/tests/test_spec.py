import numpy as np

from generate_examples.spec import format_spec, format_values


def test_floats_are_short() -> None:
    values = np.array([0.1, 2, -0.0, 3e38, 1e-7, np.nan, np.inf, -np.inf], np.float32)
    assert format_values(values) == "0.1,2,-0,3e38,1e-7,nan,inf,-inf"


def test_floats_round_trip() -> None:
    values = np.random.default_rng(0).integers(2**32, size=2000, dtype=np.uint32).view(np.float32)
    read = np.array([float(text) for text in format_values(values).split(",")], np.float32)
    np.testing.assert_array_equal(read, values)


def test_integers_and_booleans_are_plain_digits() -> None:
    assert format_values(np.array([2**63 - 1, -1])) == "9223372036854775807,-1"
    assert format_values(np.array([True, False])) == "1,0"


def test_strings_are_the_hex_of_a_tflite_buffer() -> None:
    count, offsets = "02000000", "100000001200000012000000"
    assert format_values(np.array([b"a\0", b""], object)) == count + offsets + "6100"


def test_scalars_and_empty_tensors() -> None:
    assert format_spec("m.bin", {"x": np.array(7)}, {"y": np.zeros((2, 0))}).splitlines() == [
        'load_model: "m.bin"',
        "reshape {",
        '  input { key: "x" value: "" }',
        "}",
        "invoke {",
        '  input { key: "x" value: "7" }',
        '  output { key: "y" value: "" }',
        '  output_shape { key: "y" value: "2,0" }',
        "}",
    ]
