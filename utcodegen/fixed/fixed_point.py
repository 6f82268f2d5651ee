"""32-bit fixed-point operations, computed in int64 and rounded as TFLite Micro rounds them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Integers = NDArray[np.int64]

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
LEAST_RATIO = 2.0**-32  # a smaller ratio has no multiplier, and is treated as 0
_LARGEST_SHIFTED = 2**62


def _integers(values: ArrayLike) -> Integers:
    return np.asarray(values, np.int64)


def wrap_int32(values: ArrayLike) -> Integers:
    """Returns what a 32-bit register would hold after computing `values`."""
    return _integers(values).astype(np.int32).astype(np.int64)


def round_half_away(values: ArrayLike) -> NDArray[np.float64]:
    """Rounds as C's `round` does. Adding 0.5 and truncating would be wrong just below a half."""
    fraction, whole = np.modf(np.asarray(values, np.float64))
    return np.asarray(whole + np.trunc(2 * fraction))


def split_ratio(ratio: ArrayLike) -> tuple[Integers, Integers]:
    """Returns a multiplier and a shift such that `ratio = multiplier * 2**(shift - 31)`.

    The multiplier is in [2**30, 2**31). A ratio below 2**-32 gives (0, 0).
    """
    fraction, shift = np.frexp(np.asarray(ratio, np.float64))
    multiplier = _integers(round_half_away(fraction * 2**31))
    carried = multiplier >> 31
    multiplier, shift = multiplier >> carried, shift + carried
    vanishes = shift < -31
    return np.where(vanishes, 0, multiplier), np.where(vanishes, 0, shift)


def multiply_q31(a: ArrayLike, b: ArrayLike) -> Integers:
    """Returns `a * b / 2**31`, with halves rounded up."""
    return _integers(np.minimum((_integers(a) * _integers(b) + 2**30) >> 31, INT32_MAX))


def shift_right_rounding(values: ArrayLike, bits: ArrayLike) -> Integers:
    """Returns `values / 2**bits`, with halves rounded away from zero."""
    values, bits = _integers(values), _integers(bits)
    return _integers(np.sign(values) * ((np.abs(values) + ((1 << bits) >> 1)) >> bits))


def rescale(values: ArrayLike, multiplier: ArrayLike, shift: ArrayLike) -> Integers:
    """Returns `values * multiplier * 2**(shift - 31)`, rounded after the product and the shift.

    Nothing wraps. A result far beyond 32 bits is not exact, but is large and has the right sign.
    """
    multiplier, shift = _integers(multiplier), _integers(shift)
    left = np.maximum(shift, 0)
    raised = _integers(values).clip(-(_LARGEST_SHIFTED >> left), _LARGEST_SHIFTED >> left) << left
    # Multiply in two halves, since the whole product would not fit in 64 bits.
    product = (raised >> 31) * multiplier + multiply_q31(raised & INT32_MAX, multiplier)
    return shift_right_rounding(product, np.maximum(-shift, 0))


def top_bit(values: ArrayLike) -> Integers:
    """Returns the position of the highest set bit."""
    return _integers(np.frexp(_integers(values))[1] - 1)
