"""The fixed-point logarithm that defines an 8-bit log-softmax."""

import math

import numpy as np

from utcodegen.fixed.exponential import reciprocal
from utcodegen.fixed.fixed_point import Integers, multiply_q31, shift_right_rounding, top_bit


def _q31(value: float) -> int:
    return round(value * 2**31)


def logarithm(x: Integers) -> Integers:
    """Returns log(x) in Q5.26, for x >= 1 in Q12.19."""
    # x = 2^(quarters / 4) * r / centre, with r in [sqrt(1/2), 1). In one half of each octave a
    # shift brings x into that range, and in the other it takes a factor of sqrt(2) as well.
    root_half, centre = _q31(0.5**0.5), _q31(0.5**0.25)
    top, top_below = top_bit(x), top_bit(multiply_q31(x, root_half))
    r = np.minimum(2 * multiply_q31(x << (30 - top), root_half), x << (30 - top_below))
    quarters = np.maximum(4 * (top - 19) + 1, 4 * (top_below - 18) - 1)

    # Approximate log(r / centre) by a ratio of polynomials.
    root = 2**0.25
    mid, q = (r + centre + 1) >> 1, 2 * (r - centre)
    square = multiply_q31(q, q)
    above = multiply_q31(q, r) + multiply_q31(multiply_q31(q, square), _q31(11 / 240 * root))
    factor = _q31(2 / root - root) + q + multiply_q31(square, _q31(root / 20))
    below = multiply_q31(mid, factor) + multiply_q31(q, _q31(root / 4))
    rest = multiply_q31(shift_right_rounding(above, 6), reciprocal(2**31 + below))
    return 2 * (multiply_q31(quarters << 23, _q31(math.log(2))) + rest)
