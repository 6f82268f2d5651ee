"""Requantization, which turns an accumulator into an output code."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from utcodegen.fixed.fixed_point import (
    INT32_MAX,
    Integers,
    rescale,
    round_half_away,
    split_ratio,
)
from utcodegen.fixed.overflow import note_overflow


class Activation(Enum):
    """A fused activation, as the real range that it lets through."""

    NONE = (-np.inf, np.inf)
    RELU = (0.0, np.inf)
    RELU6 = (0.0, 6.0)
    RELU_N1_TO_1 = (-1.0, 1.0)
    RELU_0_TO_1 = (0.0, 1.0)

    def bounds(self, scale: np.float32, zero_point: int, dtype: np.dtype[Any]) -> tuple[int, int]:
        """Returns the lowest and the highest code that the activation lets through."""
        limits = np.iinfo(dtype)
        if self is Activation.NONE:
            return limits.min, limits.max
        with np.errstate(over="ignore"):
            steps = np.array(self.value, np.float32) / scale
        low, high = np.clip(round_half_away(steps) + zero_point, limits.min, limits.max)
        return int(low), int(high)


@dataclass(frozen=True, eq=False)
class Requant:
    """Rescales an accumulator, adds the zero point and clamps to [low, high].

    There is one multiplier and shift for the whole tensor, or one pair for each channel.
    """

    multiplier: Integers
    shift: Integers
    zero_point: int
    low: int
    high: int

    @classmethod
    def from_ratio(cls, ratio: ArrayLike, zero_point: int, bounds: tuple[int, int]) -> Self:
        multiplier, shift = split_ratio(np.atleast_1d(np.asarray(ratio)))
        return cls(multiplier, shift, zero_point, *bounds)

    def fits_32_bits(self, bounds: ArrayLike) -> NDArray[np.bool]:
        """Returns, per channel, whether the usual kernels can requantize without wrapping.

        `bounds` has two rows, with each channel's least and greatest accumulator. Where the answer
        is False, a kernel must work in 64 bits.
        """
        left, right = self.shift.clip(min=0), (-self.shift).clip(min=0)
        limit = np.minimum((INT32_MAX - abs(self.zero_point)) << right, INT32_MAX) >> left
        return np.asarray(np.maximum(bounds, np.invert(bounds)).max(axis=0) <= limit)

    def rescale(self, accumulators: ArrayLike) -> Integers:
        return rescale(accumulators, self.multiplier, self.shift)

    def apply(self, accumulators: ArrayLike) -> Integers:
        """Returns the output codes for accumulators whose last axis is the channel."""
        channels = len(self.multiplier)
        note_overflow(lambda: ~self.fits_32_bits(np.reshape(accumulators, (-1, channels))))
        codes = np.clip(self.rescale(accumulators) + self.zero_point, self.low, self.high)
        return codes.reshape(np.shape(accumulators))
