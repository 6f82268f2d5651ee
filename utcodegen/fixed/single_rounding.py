"""Requantization in 64 bits, which rounds once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from utcodegen.fixed.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    Integers,
    round_half_away,
    shift_right_rounding,
    top_bit,
)
from utcodegen.fixed.requant import Requant


@dataclass(frozen=True, eq=False)
class SingleRequant(Requant):
    """Rescales by `accumulator * factor / 2**right`, rounding once and with halves up."""

    bits: int = 31  # how many leading bits of the multiplier are used

    @classmethod
    def shortened(cls, full: Requant, bits: int = 15) -> Self:
        """Rounds the multiplier to `bits` bits. TFLite Micro uses 15 for a 64-bit accumulator."""
        dropped = 31 - bits
        factor = np.minimum(shift_right_rounding(full.multiplier, dropped), 2**bits - 1)
        return cls(factor << dropped, full.shift, full.zero_point, full.low, full.high, bits)

    @classmethod
    def like_float64(cls, full: Requant, ratio: float) -> Self | None:
        """Finds a multiplier that gives the same codes as `round(accumulator * ratio)`, if any.

        Both are rising step functions, so it is enough to compare them on both sides of each step.
        """
        edges = np.arange(full.low, full.high)[:, None] + 0.5 - full.zero_point
        near = np.floor(edges / max(ratio, 2**-40)) + np.arange(-1, 3)
        probes = near.clip(INT32_MIN, INT32_MAX).astype(np.int64).reshape(-1, 1)
        codes = (round_half_away(probes * ratio) + full.zero_point).clip(full.low, full.high)
        nearest = cls(full.multiplier, full.shift, full.zero_point, full.low, full.high)
        # A multiplier that is slightly too large also rounds negative halves away from zero.
        candidates = (
            replace(nearest, multiplier=(full.multiplier + nudge).clip(0, INT32_MAX))
            for nudge in (0, 1, -1)
        )
        return next((line for line in candidates if (line.apply(probes) == codes).all()), None)

    @property
    def factor(self) -> Integers:
        return self.multiplier >> (31 - self.bits)

    @property
    def right(self) -> Integers:
        return self.bits - self.shift

    def fits_32_bits(self, bounds: ArrayLike) -> NDArray[np.bool]:
        products = np.abs(np.asarray(bounds, np.float64)).max(axis=0) * self.factor.clip(min=1)
        return np.asarray(products < 2.0 ** np.minimum(30 + self.right, 62))

    def rescale(self, accumulators: ArrayLike) -> Integers:
        return np.asarray(((self._products(accumulators) >> self.right - 1) + 1) >> 1)

    def _products(self, accumulators: ArrayLike) -> Integers:
        """Multiplies by the factor, clipping accumulators so large that they saturate anyway."""
        largest = 2 ** (63 - self.bits)
        return np.asarray(np.asarray(accumulators, np.int64).clip(-largest, largest) * self.factor)


@dataclass(frozen=True, eq=False)
class EvenRequant(SingleRequant):
    """ONNX's requantization, in which halves round to the even neighbour."""

    def rescale(self, accumulators: ArrayLike) -> Integers:
        return divide_to_even(self._products(accumulators), 1 << self.right)

    @property
    def fraction_bits(self) -> Integers:
        """The fractional bits that `accumulator * multiplier / 2**31` can have.

        A multiplier of 0 gives none.
        """
        multiplier = self.multiplier | 2**31
        return 31 - top_bit(multiplier & -multiplier)

    def simplified(self) -> SingleRequant:
        """Returns the plainer SingleRequant if it gives the same codes, and otherwise this one.

        The two differ only where a result is exactly halfway between two codes. Such a result is an
        odd multiple of m / 2, where m is the factor with its trailing zero bits removed. So a tie
        falls within the clamp only for a ratio with few significant bits, such as a power of two.
        """
        factor = self.factor[self.factor > 0]
        reach = max(self.high - self.zero_point, self.zero_point - self.low)
        if (factor // (factor & -factor) < 2 * reach).any():
            return self
        return SingleRequant(**vars(self))


def divide_to_even(dividends: Integers, divisors: Integers) -> Integers:
    quotients, rests = np.divmod(dividends, divisors)
    return np.asarray(quotients + (rests + (quotients & 1) > divisors - rests))
