"""Moves values between real numbers and a quantized tensor's integers."""

from dataclasses import dataclass

import numpy as np

from .samplers import Array
from .table import U8, DType


@dataclass(frozen=True)
class Quantization:
    """Per-tensor quantization of a model's input or output."""

    dtype: DType
    scale: float
    zero_point: int
    float_interface: bool
    """The port itself is float32, and the model quantizes or dequantizes just inside it."""

    def quantize(self, real: Array) -> Array:
        limits = np.iinfo(self.dtype.value)
        steps = np.round(real.astype(np.float64) / self.scale) + self.zero_point
        return np.asarray(np.clip(steps, limits.min, limits.max), self.dtype.value)

    def dequantize(self, raw: Array) -> Array:
        return np.asarray((raw.astype(np.float64) - self.zero_point) * self.scale, np.float32)

    def nearest(self, real: Array) -> Array:
        """The real numbers that the kernel sees when the model is given `real`."""
        return self.dequantize(self.quantize(real))

    def spec_input(self, real: Array) -> Array:
        return real if self.float_interface else self.quantize(real)

    def spec_output(self, real: Array) -> Array:
        """Specs hold uint8 outputs raw, and others as real numbers that the tensor can reach."""
        if self.dtype is U8:
            return self.quantize(real)
        limits = np.iinfo(self.dtype.value)
        low, high = self.dequantize(np.array([limits.min, limits.max]))
        return np.asarray(np.clip(real, low, high))
