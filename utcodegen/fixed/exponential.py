"""The fixed-point exponential and reciprocal that define an int8 softmax.

Qm.n is a signed 32-bit number with m integer and n fractional bits.
"""

import math

import numpy as np

from utcodegen.fixed.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    Integers,
    multiply_q31,
    shift_right_rounding,
)


def _fixed(value: float, fractional_bits: int = 31) -> int:
    return round(math.ldexp(value, fractional_bits))


def _saturate(values: Integers) -> Integers:
    return np.clip(values, INT32_MIN, INT32_MAX)


def exp_of_negative(x: Integers, fractional_bits: int = 26) -> Integers:
    """Returns exp(x) in Q0.31, for x <= 0 in Q5.26 or a format with more fractional bits."""
    quarter_bit = fractional_bits - 2
    # Split x into rest - quarters / 4, with rest in [-1/4, 0) and quarters a whole number.
    rest = x % (1 << quarter_bit) - (1 << quarter_bit)
    quarters = (rest - x) >> quarter_bit

    # Approximate exp(rest) by four Taylor terms around -1/8.
    t = (rest << (31 - fractional_bits)) + _fixed(1 / 8)
    square = multiply_q31(t, t)
    higher = shift_right_rounding(multiply_q31(square, square), 2) + multiply_q31(square, t)
    series = t + shift_right_rounding(multiply_q31(higher, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    result = centre + multiply_q31(centre, series)

    for bit in range(7):
        factor = _fixed(math.exp(-(2**bit) / 4))
        result = np.where(quarters >> bit & 1, multiply_q31(result, factor), result)
    return np.where(x == 0, INT32_MAX, result)


def reciprocal(x: Integers) -> Integers:
    """Returns 1 / x in Q0.31, for x in [1, 2) with 31 fractional bits."""
    half = x >> 1
    estimate = _fixed(48 / 17, 29) + multiply_q31(half, _fixed(-32 / 17, 29))
    for _ in range(3):  # Newton's iteration for 1 / half, in Q2.29
        error = _fixed(1, 29) - multiply_q31(half, estimate)
        estimate = estimate + _saturate(4 * multiply_q31(estimate, error))
    return _saturate(2 * estimate)
