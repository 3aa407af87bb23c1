import numpy as np

from generate_examples.quantization import Quantization
from generate_examples.samplers import away_from_zero, case_rng, distinct, uniform
from generate_examples.table import F32, I8, I32, U8


def test_values_follow_the_seed_and_the_label() -> None:
    def draw(seed: int, label: str) -> bytes:
        return uniform(-1, 1)(case_rng(seed, label), [8], F32).tobytes()

    assert draw(0, "a") == draw(0, "a")
    assert len({draw(0, "a"), draw(1, "a"), draw(0, "b")}) == 3


def test_integer_divisors_have_both_signs_and_no_zero() -> None:
    assert set(away_from_zero(0.5, 2)(case_rng(0, ""), [99], I32)) == {-2, -1, 1, 2}


def test_distinct_values_survive_int8() -> None:
    values = distinct(case_rng(0, ""), [200], F32)
    quantization = Quantization(I8, 2 / 255, 0, float_interface=False)
    assert len(set(quantization.quantize(values))) == 200


def test_int8_inputs_are_raw_and_outputs_real() -> None:
    real = np.array([1.3, 1000], np.float32)
    quantization = Quantization(I8, 0.5, 27, float_interface=False)
    assert list(quantization.nearest(real)) == [1.5, 50]
    assert list(quantization.spec_input(real)) == [30, 127]
    assert list(quantization.spec_output(real)) == [real[0], 50]


def test_uint8_outputs_are_raw() -> None:
    quantization = Quantization(U8, 0.5, 128, float_interface=False)
    assert list(quantization.spec_output(np.array([1.3, -1000]))) == [131, 0]
