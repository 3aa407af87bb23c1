"""Seeded tensor values. Ops pick a sampler that keeps their inputs well conditioned."""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .table import BOOL, F32, STRING, U8, DType

Array: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = Sequence[int]
Sampler: TypeAlias = Callable[[np.random.Generator, Shape, DType], Array]

_WORDS = [b"", b"a", b"tensor", b"two words", b'"quoted",', "žluť".encode(), b"nul\0inside"]


def case_rng(seed: int, label: str) -> np.random.Generator:
    """A stream of its own for each case, so that adding a case changes no other."""
    digest = hashlib.sha256(f"{seed} {label}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


def _typed(values: npt.ArrayLike, dtype: DType) -> Array:
    return np.asarray(values, dtype=object if dtype is STRING else dtype.value)


def uniform(low: float, high: float) -> Sampler:
    """Numbers from `low` to `high`. Floats have three decimals, which keeps the specs small."""

    def sample(rng: np.random.Generator, shape: Shape, dtype: DType) -> Array:
        if dtype is F32:
            return _typed(np.round(rng.uniform(low, high, shape), 3), dtype)
        return _typed(rng.integers(math.ceil(low), math.floor(high), shape, endpoint=True), dtype)

    return sample


def away_from_zero(low: float, high: float) -> Sampler:
    """Numbers of either sign with a magnitude from `low` to `high`, for divisors."""

    def sample(rng: np.random.Generator, shape: Shape, dtype: DType) -> Array:
        return _typed(uniform(low, high)(rng, shape, dtype) * rng.choice([-1, 1], shape), dtype)

    return sample


def one_of(values: Sequence[object]) -> Sampler:
    """Each element is one of `values`."""
    return lambda rng, shape, dtype: _typed(rng.choice(np.array(values, object), shape), dtype)


def cycle(values: npt.ArrayLike) -> Sampler:
    """`values` in order, repeated until the tensor is full."""
    return lambda _, shape, dtype: np.resize(_typed(values, dtype), shape)


def distinct(rng: np.random.Generator, shape: Shape, dtype: DType) -> Array:
    """Shuffled values that stay distinct as int8, for ops whose result ties would leave open."""
    count = math.prod(shape)
    if count > 200:
        raise ValueError(f"{count} values would not stay distinct as int8; use 200 or fewer")
    ranks = rng.permutation(count).reshape(shape) - (0 if dtype is U8 else count // 2)
    return _typed(ranks / 100 if dtype is F32 else ranks, dtype)


def ordinary(dtype: DType, quantized: bool) -> Sampler:
    """The values of an op that has no needs of its own."""
    if dtype is STRING:
        return one_of(_WORDS)
    if dtype is BOOL:
        return one_of([False, True])
    if dtype is F32:
        # Upstream's absolute slack for quantized cases presumes values of about this size.
        return uniform(-1, 1) if quantized else uniform(-10, 10)
    return uniform(0, 255) if dtype is U8 else uniform(-100, 100)
