"""TFLite Micro's fixed-point logistic and tanh.

The 16-bit functions take `x` in steps of 1 / (3 * 4096), which is three times a Q3.12 code. They
return Q0.15.
"""

import numpy as np
from numpy.typing import NDArray

from utcodegen.fixed.fixed_point import Integers


def _sigmoid_table() -> NDArray[np.uint16]:
    """Returns logistic(i / 24) in Q0.16, for i from 0 to 255.

    A straight line between two entries lies below the curve, so each entry is raised by half of the
    gap at the middle of the line to the next. The last entry is 0xFFFF.
    """
    curve = 2**16 / (1 + np.exp(-np.arange(511) / 48))
    points, middles = curve[::2], curve[1::2]
    sag = middles - (points[:-1] + points[1:]) / 2
    return np.append(np.round(points[:-1] + sag / 2), 0xFFFF).astype(np.uint16)


SIGMOID_TABLE = _sigmoid_table()


def _interpolate(x: Integers, bits: int, beyond: int) -> Integers:
    """Interpolates the table at |x| / 2**bits, and returns that times 2**bits."""
    index, part = np.divmod(np.abs(x), 1 << bits)
    left, right = (SIGMOID_TABLE[index.clip(max=254) + i].astype(np.int64) for i in (0, 1))
    return np.where(index >= 255, beyond << bits, (left << bits) + part * (right - left))


def logistic16(x: Integers) -> Integers:
    return np.asarray(2**14 + np.sign(x) * ((_interpolate(x, 9, 0xFFFE) - 2**24 + 2**9) >> 10))


def tanh16(x: Integers) -> Integers:
    return np.asarray(np.sign(x) * ((_interpolate(x, 8, 0xFFFF) - 2**23 + 2**7) >> 8))
