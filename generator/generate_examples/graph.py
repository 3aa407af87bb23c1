"""What an op's function builds on: placeholders and constants, each with its seeded values."""

from dataclasses import dataclass

import numpy as np

from . import samplers
from .framework import Tensor, tf
from .samplers import Array, Sampler, Shape
from .table import F32, I32, DType, Params

# More than the case's own values, so that even a scalar has a range to calibrate on.
CALIBRATION_ROUNDS = 4


@dataclass(frozen=True)
class Input:
    placeholder: Tensor
    value: Array
    calibration: list[Array]


class Graph:
    """Collects a case's inputs. It reads `dtype`, `fully_quantize` and `dynamic_*`."""

    def __init__(self, params: Params, rng: np.random.Generator) -> None:
        self.dtype: DType = params.get("dtype", F32)
        self.quantized: bool = params.get("fully_quantize", False)
        self.tf_graph = tf.Graph()
        self.inputs: dict[str, Input] = {}
        self._dynamic_batch: bool = params.get("dynamic_batch", False)
        self._dynamic_shape: bool = params.get("dynamic_shape", False)
        self._rng = rng

    def input(
        self,
        shape: Shape,
        values: Sampler | None = None,
        dtype: DType | None = None,
        *,
        batched: bool = True,
        calibration: Sampler | None = None,
    ) -> Tensor:
        """A model input. `calibration` takes the place of `values` in choosing its scale."""
        value = self._draw(shape, values, dtype)
        rounds = [
            self._draw(shape, calibration or values, dtype) for _ in range(CALIBRATION_ROUNDS)
        ]
        if calibration is None:
            rounds[0] = value
        declared = self._declared(shape) if batched else shape
        key = f"input_{len(self.inputs)}"
        placeholder = tf.compat.v1.placeholder((dtype or self.dtype).value, declared, name=key)
        self.inputs[key] = Input(placeholder, value, rounds)
        return placeholder

    def weights(self, shape: Shape, values: Sampler | None = None, constant: bool = True) -> Tensor:
        """An operand that is stored in the model or, if not `constant`, fed with the inputs."""
        values = values or samplers.uniform(-1, 1)
        if constant:
            return tf.constant(self._draw(shape, values, None))
        return self.input(shape, values, batched=False)

    def argument(self, value: object, constant: bool = True, dtype: DType = I32) -> Tensor:
        """Given axes, sizes or indices. Fed at run time, they make the output's shape dynamic."""
        array = np.asarray(value, dtype.value)
        if constant:
            return tf.constant(array)
        return self.input(array.shape, samplers.cycle(array), dtype, batched=False)

    def _declared(self, shape: Shape) -> list[int | None]:
        """The shape that the model states, with None for each size that it leaves open."""
        return [
            None if self._dynamic_shape or (self._dynamic_batch and axis == 0) else size
            for axis, size in enumerate(shape)
        ]

    def _draw(self, shape: Shape, values: Sampler | None, dtype: DType | None) -> Array:
        dtype = dtype or self.dtype
        return (values or samplers.ordinary(dtype, self.quantized))(self._rng, shape, dtype)
