"""An int8 sum or difference as one multiply-add: `(a * slope + offsets[b]) >> shift`, clamped.

The true sum is rounded several times, but there are only 65,536 pairs of codes. For each `b` they
leave an interval of offsets that gives every one of them exactly, and it is rarely empty.
"""

from typing import NamedTuple

import numpy as np

from utcodegen.fixed import INT32_MAX, INT32_MIN, Integers, Requant
from utcodegen.ir import INT32, Array


class FittedSum(NamedTuple):
    slope: int
    offsets: Array
    shift: int


def fit_sum(codes: Integers, sums: Integers, requant: Requant) -> FittedSum | None:
    """Returns the fit, or None if there is none.

    `sums[i, j]` is what `requant` receives when `a` is `codes[i]` and `b` is `codes[j]`.
    """
    if not requant.fits_32_bits(sums).all():
        return None
    results = requant.rescale(sums) + requant.zero_point
    shift = 30 - (int(np.abs(results).max()) + 2).bit_length()
    if shift < 1:
        return None
    # A result that is clamped may be off on one side.
    least = np.where(results > requant.low, results.clip(max=requant.high) << shift, 2 * INT32_MIN)
    beyond = np.where(
        results < requant.high, (results.clip(requant.low) + 1) << shift, 2 * INT32_MAX
    )

    rise = (sums[codes.argmax(), 0] - sums[codes.argmin(), 0]) / np.ptp(codes)
    nearest = round(rise * requant.multiplier.item() * 2.0 ** (requant.shift.item() - 31 + shift))
    # Where results fall on halves, a slightly steeper line rounds them away from zero.
    for slope in nearest, nearest + 1, nearest - 1:
        line = slope * codes[:, None]
        low, high = (least - line).max(axis=0), (beyond - line).min(axis=0) - 1
        if (low <= high).all():
            offsets = ((results[0] << shift) - line[0]).clip(low, high)
            return FittedSum(slope, offsets.astype(INT32), shift)
    return None
