"""The forms of requantization that `ut/micro/dsp/scaling.hpp` describes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import INT32_MAX, EvenRequant, Integers
from utcodegen.isa.common.line_fit import LARGEST_SHIFT, Lines, can_fit
from utcodegen.lowering.filters import Filters

_ROUNDS = 1 << 15
_LARGEST_IMMEDIATE = 255


@dataclass(frozen=True)
class Scaling:
    """Three words for each channel, and the constants that select the instructions."""

    start: Integers
    multiplier: Integers
    extra: Integers
    low: int
    high: int
    dtype: np.dtype[Any]
    fitted: bool = False
    direct: bool = False
    rounds_once: bool = False
    to_even: bool = False
    shift: int = 0
    zero_point: int = 0
    keeps_negatives: bool = False
    amplifies: bool = False

    def constants(self) -> dict[str, int]:
        large_limit = any(abs(limit) > _LARGEST_IMMEDIATE for limit in self._limits)
        return {
            "code_bytes": self.dtype.itemsize,
            "is_signed": self.dtype.kind == "i",
            "fitted": self.fitted,
            "direct": self.direct,
            "rounds_once": self.rounds_once,
            "to_even": self.to_even,
            "shift": self.shift,
            "zero_point": self.zero_point,
            "keeps_negatives": self.keeps_negatives,
            "amplifies": self.amplifies,
            "needs_temp": self.amplifies or large_limit,
            "low": self.low,
            "high": self.high,
        }

    @property
    def _limits(self) -> list[int]:
        """The bounds that no saturating instruction gives."""
        codes = np.iinfo(self.dtype)
        return [self.low] * (self.low not in (codes.min, 0)) + [self.high] * (self.high < codes.max)

    @property
    def instructions(self) -> int:
        """How many instructions one output takes, with its store."""
        exact = 9 + 3 * self.to_even if self.amplifies else 5 + self.keeps_negatives
        shortest = 3 + 2 * self.amplifies
        clamps = (2 + self.dtype.itemsize) * len(self._limits)
        return (shortest if self.fitted or self.direct else exact) + clamps

    @property
    def work(self) -> Work:
        """The same instructions by their kinds, on a core with the DSP extension."""
        return Work(multiplies=1, stores=1, alu=self.instructions - 2)

    def words(self) -> Integers:
        """Returns the multiplier and the extra word of each channel, as [channel, 2]."""
        return np.stack([self.multiplier, self.extra], axis=1)


def takes(filters: Filters) -> bool:
    """Whether 32-bit sums and one of the forms can compute this layer."""
    if filters.can_overflow:
        return False
    if filters.weight_bits > 8 or abs(filters.requant.zero_point) > _LARGEST_IMMEDIATE:
        return False
    if filters.weight_bits == 4 and not sums_fit(filters, gain_bits=4):
        return False
    if not filters.rounds_once:
        return True
    left = _left_of_once(filters)
    return (
        sums_fit(filters, left) and max(left.max(), (left - filters.requant.shift - 1).max()) < 32
    )


def takes_plain_int8(filters: Filters) -> bool:
    return filters.is_plain and takes(filters)


def sums_fit(filters: Filters, gain_bits: Integers | int) -> bool:
    least, greatest = filters.range
    return bool(((least >= -INT32_MAX >> gain_bits) & (greatest <= INT32_MAX >> gain_bits)).all())


def can_be_fitted(filters: Filters) -> bool:
    return filters.dtype.itemsize == 1 and can_fit(filters)


def unfitted(filters: Filters) -> Scaling:
    """Returns a form that takes the reference's own steps, and so holds whenever `takes` does."""
    requant = filters.requant
    is_short = ((requant.multiplier < 2**30) & (requant.shift >= 0)).all()
    if filters.rounds_once or requant.zero_point or not is_short:
        return stepwise(filters)
    common = requant.low, requant.high, filters.dtype
    doubled, extra, amplifies = 2 * requant.multiplier, requant.shift << 8, requant.shift.any()
    return Scaling(filters.offsets, doubled, extra, *common, direct=True, amplifies=bool(amplifies))


def stepwise(filters: Filters) -> Scaling:
    """Returns the form that multiplies and then shifts with rounding."""
    return _once_rounded(filters) if filters.rounds_once else _twice_rounded(filters)


def _once_rounded(filters: Filters) -> Scaling:
    requant, left = filters.requant, _left_of_once(filters)
    return Scaling(
        start=filters.offsets,
        multiplier=requant.multiplier,
        extra=left - requant.shift - 1 | left << 8,
        low=requant.low,
        high=requant.high,
        dtype=filters.dtype,
        rounds_once=True,
        to_even=filters.rounds_to_even,
        zero_point=requant.zero_point,
        amplifies=bool(left.any()),
    )


def _left_of_once(filters: Filters) -> Integers:
    """Returns the left shift to apply first, so that a rounding right shift follows the multiply.

    To tell a half from what is just above it, the low word of the product must be 0 as well.
    """
    requant = filters.requant
    least = requant.fraction_bits + 1 if isinstance(requant, EvenRequant) else 0
    return np.asarray(np.maximum(requant.shift + 2, least))


def _twice_rounded(filters: Filters) -> Scaling:
    """Returns the form that takes TFLite Micro's own steps for a 32-bit accumulator."""
    requant = filters.requant
    # A multiplier of 0 has no doubled form. Its channel has no weights, so a sum of 0 will do.
    vanishes = requant.multiplier == 0
    multiplier = np.where(vanishes, 2**30, requant.multiplier)
    shift = np.where(vanishes, -31, requant.shift)
    right, left = (-shift).clip(min=0), shift.clip(min=0)
    return Scaling(
        start=np.where(vanishes, 0, filters.offsets),
        multiplier=2 * multiplier - 2**32,
        extra=right | left << 8 | np.where(right > 0, _ROUNDS, 0),
        low=requant.low,
        high=requant.high,
        dtype=filters.dtype,
        zero_point=requant.zero_point,
        keeps_negatives=requant.low < requant.zero_point,
        amplifies=bool((shift >= 0).any()),
    )


def fitted(filters: Filters, lines: Lines, shift: int) -> Scaling:
    common = filters.requant.low, filters.requant.high, filters.dtype
    return Scaling(lines.start, lines.multiplier, lines.addend, *common, fitted=True, shift=shift)


def steepest_shift(filters: Filters, gain_bits: int) -> int:
    """Returns the shift at which the largest multiplier of a varying channel just fills 31 bits."""
    exponent = filters.requant.shift[~filters.is_constant].max(initial=-LARGEST_SHIFT)
    return min(gain_bits - 1 - int(exponent), LARGEST_SHIFT)
