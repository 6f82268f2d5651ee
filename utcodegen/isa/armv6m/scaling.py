"""The requantization that `ut/micro/armv6m/scaling.hpp` describes."""

from dataclasses import dataclass

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import INT32_MAX, Integers, Requant, SingleRequant
from utcodegen.lowering.filters import Filters

_FRACTION_BITS = 24
_LEAST_DOUBT_BITS = 17  # This costs almost no time, and lets more layers share code.
_LINE = Work(multiplies=1, alu=9, stores=1)
_EXACT = Work(loads=7, multiplies=4, alu=34, branches=4)  # redoes a result that is in doubt


@dataclass(frozen=True)
class Scaling:
    words: Integers  # [channel, 6]
    doubt_bits: int
    requant: Requant

    def constants(self) -> dict[str, int]:
        return {
            "doubt_bits": self.doubt_bits,
            "rounds_once": isinstance(self.requant, SingleRequant),
            "zero_point": self.requant.zero_point,
            "low": self.requant.low,
            "high": self.requant.high,
        }

    @property
    def work(self) -> Work:
        """The average work for one output, with its store."""
        return _LINE + _EXACT * 2.0 ** (self.doubt_bits - _FRACTION_BITS)


def find_scaling(filters: Filters, code_bias: int = 0, shared: bool = False) -> Scaling | None:
    """Finds the scaling for a kernel that adds `code_bias` to its inputs.

    Returns None if a sum may overflow, or if a result may land on a half that rounds to even.
    With `shared`, channels of one multiplier differ in their first word only.
    """
    least, greatest = filters.range
    if shared:
        least, greatest = np.full_like(least, least.min()), np.full_like(least, greatest.max())
    if filters.rounds_to_even:
        return None
    if not filters.never_wraps.all() or (greatest - least).max() >= INT32_MAX:
        return None
    requant = filters.requant
    base = _first_reaching(requant, requant.low + 1, least, greatest)
    span = _first_reaching(requant, requant.high, base, greatest) - base
    columns = (column.tolist() for column in (base, span, requant.multiplier, requant.shift))
    slope, intercept, error = np.array(
        [_line(filters, *channel) for channel in zip(*columns, strict=True)]
    ).T
    offset = filters.offsets - code_bias * filters.weights.sum(axis=1) - base
    words = np.column_stack([offset, span, slope, intercept, requant.multiplier, base])
    doubt_bits = min(max(int(error.max()).bit_length(), _LEAST_DOUBT_BITS), _FRACTION_BITS)
    return Scaling(words, doubt_bits, requant)


def _first_reaching(requant: Requant, code: int, least: Integers, greatest: Integers) -> Integers:
    """Returns the first accumulator in each range that gives `code` or more.

    Where none does, it returns the accumulator just past the range.
    """
    low, high = least, greatest + 1
    while (searching := low < high).any():
        middle = (low + high) >> 1
        reaches = requant.apply(middle) >= code
        low = np.where(searching & ~reaches, middle + 1, low)
        high = np.where(searching & reaches, middle, high)
    return low


def _line(
    filters: Filters, base: int, span: int, multiplier: int, shift: int
) -> tuple[int, int, int]:
    """Returns the slope and intercept of a line that is never too low, and how far too high it is.

    TFLite Micro's two roundings are exactly the floor of one line, which is `drop` lower where
    the first of them gives a negative number. Its terms here have `finer` more bits of fraction.
    """
    if not span:
        return 0, 0, 0
    left, right = max(shift, 0), max(-shift, 0)
    finer = 31 + right - _FRACTION_BITS
    exact_slope = multiplier << left
    rounds_twice = right > 0 and not filters.rounds_once
    halves = 2 ** (30 + right) + 2**30 * rounds_twice
    exact_start = base * exact_slope + halves + (filters.requant.zero_point << 31 + right)
    drop = 2**31 if rounds_twice and base < 0 else 0

    slope = (exact_slope + 2 ** (finer - 1)) >> finer
    drift = ((slope << finer) - exact_slope) * (span - 1)
    intercept = -(-(exact_start + max(-drift, 0)) >> finer)
    intercept += (shift - intercept) % 256
    error = (intercept << finer) - exact_start + max(drift, 0) + drop
    return slope % 2**32, intercept % 2**32, -(-error >> finer)
