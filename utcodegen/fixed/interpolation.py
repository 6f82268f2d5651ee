"""Approximates a function of a 16-bit code by linear interpolation between 513 samples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from utcodegen.fixed.fixed_point import Integers, round_half_away

Reals = NDArray[np.float32]

_PIECES = 512
_ENDS = np.array([-32768, 32767], np.float32)


def interpolation_table(
    function: Callable[[Reals], NDArray[Any]],
    in_scale: np.float32,
    in_zero: int,
    out_scale: np.float32,
) -> Integers:
    """Returns the 513 samples of `function`, as int16 codes.

    Each sample is offset by half of the interpolation error at the middle of the piece that it
    begins.
    """
    first, last = in_scale * (_ENDS - np.float32(in_zero))
    step, gain = (last - first) / _PIECES, 65536 / np.ptp(out_scale * _ENDS)
    points = first + np.arange(_PIECES + 1, dtype=np.float32) * step
    exact = function(points) * gain
    samples = round_half_away(exact[:-1]).astype(np.float32)
    middles = round_half_away(function(points[:-1] + step / 2) * gain)
    errors = round_half_away((exact[1:] + samples) / 2) - middles
    end = round_half_away(function(np.array([last])) * gain)
    return np.append(samples - round_half_away(errors / 2), end).clip(*_ENDS).astype(np.int64)


def interpolate(table: Integers, codes: Integers) -> Integers:
    piece, rest = np.divmod(codes + 32768, 128)
    return np.asarray(table[piece] + ((np.diff(table)[piece] * rest + 64) >> 7))
