"""The fixed-point inverse square root."""

import numpy as np

from utcodegen.fixed.fixed_point import (
    INT32_MAX,
    Integers,
    multiply_q31,
    shift_right_rounding,
    top_bit,
)


def inverse_root(x: Integers) -> tuple[Integers, Integers]:
    """Returns 1 / sqrt(x) as a multiplier and a shift <= 0. An x of 0 is treated as 1."""
    positive = np.maximum(x, 1)
    pairs = (28 - top_bit(positive)) // 2
    half = shift_right_rounding((positive << (2 * pairs + 2)) >> 3, 1)
    root = np.full_like(x, 1 << 28)
    for _ in range(5):  # Newton's iteration, in Q3.28
        cube = 64 * multiply_q31(multiply_q31(root, root), root)
        root = 8 * (multiply_q31(3 << 27, root) - multiply_q31(half, cube))
    multiplier = multiply_q31(root, round(2**30.5)) << np.maximum(pairs - 11, 0)
    return np.where(x > 1, multiplier, INT32_MAX), np.minimum(pairs - 11, 0)
