"""Turns integer accumulators into output codes, as the last step of each engine's kernels does."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from utcodegen.fixed import INT32_MAX, INT32_MIN, rescale, split_ratio
from utcodegen.quant._arguments import Array, finite, integers, is_integer, require
from utcodegen.quant._conventions import TFLITE, Convention, check_convention
from utcodegen.quant._params import code_bounds, code_type, spread, zero_points


class FixedPoint(NamedTuple):
    """A fixed-point multiplier, which stands for the real number `multiplier * 2**(shift - 31)`.

    Both fields are integers, or both are arrays with an element for each channel.
    """

    multiplier: int | NDArray[np.integer]
    shift: int | NDArray[np.integer]

    @classmethod
    def from_real(cls, real: ArrayLike) -> Self:
        """Converts a real multiplier as TFLite Micro does.

        The result's `multiplier` is at least 2**30, or is 0 if `real` is below 2**-32.
        """
        return cls(*split_ratio(_multipliers(real)))


def requantize(
    sums: ArrayLike,
    multiplier: ArrayLike | FixedPoint,
    zero_point: int,
    dtype: DTypeLike,
    *,
    axis: int = -1,
    bounds: tuple[int, int] | None = None,
    convention: Convention = "tflite",
) -> Array:
    """Returns the codes `sums * multiplier + zero_point`, rounded and clamped.

    The sums are 32-bit integers: a layer's accumulators, or codes minus their zero point. There is
    one multiplier, or one for each index along `axis`. The result is clamped to `bounds`, by
    default the limits of `dtype`. TFLite's conventions compute in fixed point and the others in
    float32, whichever form the multiplier is given in.
    """
    check_convention(convention)
    code, values = code_type(dtype), integers(sums, "a sum", (INT32_MIN, INT32_MAX))
    require(is_integer(code), f"requantizing gives integers, not {code}")
    zero = zero_points(zero_point, code).squeeze()
    require(zero.ndim == 0, "requantizing takes one zero point")
    if convention in TFLITE:
        factor, shift = (spread(part, values.shape, axis) for part in _fixed(multiplier))
        rounded = rescale if convention == "tflite" else _rescale_once
        codes = rounded(values, factor, shift) + zero
    else:
        real = spread(_real(multiplier), values.shape, axis)
        steps = values.astype(np.float32) * real.astype(np.float32)
        # oneDNN adds the zero point before it rounds, so a half goes to an even code. The others
        # round to an even number first, and add the zero point afterwards.
        early = zero.astype(np.float32) if convention == "onednn" else np.float32(0)
        codes = np.rint(steps + early) + (zero - early)
    return np.asarray(codes.clip(*code_bounds(code, bounds))).astype(np.int64).astype(code)


def _rescale_once(values: Array, factor: Array, shift: Array) -> Array:
    return np.asarray((values * factor + (1 << (30 - shift))) >> (31 - shift))


def _multipliers(given: ArrayLike) -> Array:
    real = finite(given, "a multiplier")
    require(((real >= 0) & (real <= 2**30 - 1)).all(), "a multiplier must be from 0 to 2**30 - 1")
    return real


def _fixed(given: ArrayLike | FixedPoint) -> tuple[Array, Array]:
    fixed = given if isinstance(given, FixedPoint) else FixedPoint.from_real(given)
    factor = integers(fixed.multiplier, "a fixed-point multiplier", (0, INT32_MAX))
    shift = integers(fixed.shift, "a shift", (-31, 30))
    require(factor.shape == shift.shape, "give one shift for each fixed-point multiplier")
    return factor, shift


def _real(given: ArrayLike | FixedPoint) -> Array:
    if not isinstance(given, FixedPoint):
        return _multipliers(given)
    factor, shift = _fixed(given)
    return np.asarray(factor * 2.0 ** (shift - 31))
