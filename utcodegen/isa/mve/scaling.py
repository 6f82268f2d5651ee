"""Requantization as `ut/micro/mve/scaling.hpp` describes it."""

from dataclasses import dataclass

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import EvenRequant, Integers, Requant, SingleRequant
from utcodegen.lowering.filters import Filters

_ROUNDS = 1 << 31


@dataclass(frozen=True)
class Scaling:
    """The constants that select the instructions, which are the same for every channel."""

    requant: Requant

    @property
    def amplifies(self) -> bool:
        """Whether some channel has no right shift.

        A channel whose multiplier is 0 does not count.
        """
        return self.to_even or bool(
            ((self.requant.shift >= 0) & (self.requant.multiplier != 0)).any()
        )

    @property
    def to_even(self) -> bool:
        return isinstance(self.requant, EvenRequant)

    @property
    def rounds_once(self) -> bool:
        return isinstance(self.requant, SingleRequant)

    @property
    def keeps_negatives(self) -> bool:
        return not self.rounds_once and self.requant.low < self.requant.zero_point

    @property
    def instructions(self) -> int:
        """How many instructions turn a vector of four sums into their codes."""
        limits = (self.requant.low > -128) + (self.requant.high < 127)
        return (
            5
            + 2 * self.amplifies
            + self.keeps_negatives * (2 + self.amplifies)
            + 2 * limits
            + 5 * self.to_even
        )

    @property
    def work(self) -> Work:
        return Work(vector_multiplies=1, vector_alu=self.instructions - 1)

    @property
    def needs_spare(self) -> bool:
        """Whether the scaling needs a second vector register."""
        return self.instructions > 5

    def constants(self) -> dict[str, int]:
        return {
            "amplifies": self.amplifies,
            "keeps_negatives": self.keeps_negatives,
            "rounds_once": self.rounds_once,
            "to_even": self.to_even,
            "zero_point": self.requant.zero_point,
            "low": self.requant.low,
            "high": self.requant.high,
        }


def shift_words(requant: Requant) -> Integers:
    shift = np.where(requant.multiplier == 0, -1, requant.shift)
    left = (shift + isinstance(requant, SingleRequant)).clip(min=0)
    left = np.maximum(left, requant.fraction_bits) if isinstance(requant, EvenRequant) else left
    return np.asarray(np.where(shift < 0, _ROUNDS, 0) | left << 8 | shift - left & 0xFF)


def quad_scales(lanes: Filters) -> Integers:
    """Returns four offsets, four multipliers and four shifts for each quad, as [quad, 12]."""
    columns = lanes.offsets, lanes.requant.multiplier, shift_words(lanes.requant)
    return np.hstack([column.reshape(-1, 4) for column in columns])
