"""The min/max scheme of early TensorFlow and uTensor. runtime/ut/min_max.hpp is its C++ twin."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from utcodegen.fixed import round_half_away
from utcodegen.quant._arguments import (
    Array,
    DType,
    as_dtype,
    bits,
    finite,
    integer_limits,
    integers,
    is_integer,
    numbers,
    require,
)
from utcodegen.quant._casting import cast

_FURTHEST = 2**61  # steps from 0, so that sums of them stay within 64 bits


@dataclass(frozen=True, init=False)
class MinMaxRange:
    """Quantization given by a range: integer codes divide `[low, high]` into `2**bits - 1` steps.

    This is the scheme of early TensorFlow and uTensor. The codes have 8, 16 or 32 bits. `low` snaps
    to a whole number of steps from 0, so a range that includes 0 has a code for it. If `low` equals
    `high`, every value gets the lowest code, and every code means `low`. The ends and all values
    are float32.
    """

    low: float
    high: float
    dtype: DType

    def __init__(self, low: float, high: float, dtype: DTypeLike) -> None:
        ends = finite((low, high), "the ends of a range").astype(np.float32)
        require(ends.shape == (2,) and ends[0] <= ends[1], f"[{low}, {high}] is not [low, high]")
        vars(self).update(low=float(ends[0]), high=float(ends[1]), dtype=_code_type(dtype))

    @classmethod
    def from_scale(cls, scale: float, zero_point: int, dtype: DTypeLike) -> Self:
        """Returns the range whose codes stand for `(code - zero_point) * scale`."""
        level = finite(scale, "the scale").astype(np.float32)
        zero = integers(zero_point, "the zero point", (-(2**53), 2**53))
        require(level.ndim == zero.ndim == 0, "a range has one scale and one zero point")
        require(level >= 0, f"the scale must not be negative, but is {scale}")
        low, high = (
            (code - int(zero)) * float(level) for code in integer_limits(_code_type(dtype))
        )
        return cls(low, high, dtype)

    @property
    def level(self) -> float:
        """The size of one step, which is the scale."""
        return float(np.float32((self.high - self.low) / self._steps))

    @property
    def zero_point(self) -> int:
        """The code of 0. It lies outside the type if 0 lies outside the range."""
        return integer_limits(self.dtype)[0] - int(self._steps_from_0(self.low))

    def quantize(self, values: ArrayLike) -> Array:
        """Returns the nearest codes, halves away from 0. Infinities saturate; NaN counts as 0."""
        codes = self.quantize_unclamped(values).clip(*integer_limits(self.dtype))
        return np.asarray(codes, self.dtype)

    def quantize_unclamped(self, values: ArrayLike) -> NDArray[np.int64]:
        """Returns the nearest codes as int64, without clamping them to the limits of `dtype`."""
        return np.asarray(self._steps_from_0(values) + self.zero_point)

    def dequantize(self, codes: ArrayLike) -> NDArray[np.float32]:
        """Returns the real values that the codes stand for."""
        whole = integers(codes, f"a code of {self.dtype}", integer_limits(self.dtype))
        if self.low == self.high:
            return np.full(whole.shape, self.low, np.float32)
        return cast((whole - self.zero_point) * (self.high - self.low) / self._steps, np.float32)

    def requantize(self, codes: ArrayLike, target: "MinMaxRange") -> Array:
        """Converts a code of this range, or an array of them, to the nearest codes of `target`."""
        return _checked(target).quantize(self.dequantize(codes))

    def product(self, other: "MinMaxRange", dtype: DTypeLike = "int32") -> Self:
        """Returns the range for products of a code of this range and a code of `other`.

        Subtract each code's zero point before multiplying. The product is then a code of the
        returned range, whose step is the product of the two steps.
        """
        return self.from_scale(self.level * _checked(other).level, 0, dtype)

    @property
    def _steps(self) -> int:
        return (1 << bits(self.dtype)) - 1

    def _steps_from_0(self, values: ArrayLike) -> NDArray[np.int64]:
        real = cast(numbers(values, "the values"), np.float32).astype(np.float64)
        width = self.high - self.low
        if not width:
            return np.zeros(real.shape, np.int64)
        # The order of the operations is chosen for each width so that the end of a symmetric range,
        # which lies on a half step, is computed exactly.
        steps = real / width * self._steps if bits(self.dtype) == 32 else real * self._steps / width
        return round_half_away(np.nan_to_num(steps).clip(-_FURTHEST, _FURTHEST)).astype(np.int64)


def _code_type(dtype: DTypeLike) -> DType:
    code = as_dtype(dtype)
    usable = is_integer(code) and bits(code) in (8, 16, 32)
    require(usable, f"a range's codes are integers of 8, 16 or 32 bits, not {code}")
    return code


def _checked(other: MinMaxRange) -> MinMaxRange:
    require(isinstance(other, MinMaxRange), f"expected a MinMaxRange, not {other!r}")
    return other
