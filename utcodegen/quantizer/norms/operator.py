"""The one operator that stands for every normalization, while a model is being quantized."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from utcodegen.ir import Array, Op, Shape, Tensors, Types
from utcodegen.quantizer.statistics import Range


class Guard(Enum):
    """How the epsilon `e` keeps the divisor above 0 when a row's length `n` is 0."""

    UNDER_ROOT = auto()  # sqrt(n**2 + e**2)
    ADDED = auto()  # n + e
    FLOOR = auto()  # max(n, e)


@dataclass(frozen=True, eq=False)
class Normalization(Op):
    """Scales each row to the length `gain`. A row is the elements that differ only along `axes`.

    Dividing by the standard deviation is the same, with `sqrt(row size)` as the gain.
    """

    axes: Shape
    centres: bool  # whether it first subtracts the row's mean
    guard: Guard
    epsilon: float  # in the units of a row's length, not of its square
    gain: Array  # broadcasts against the input
    short: bool = False  # whether the int8 form is to be built on L2_NORMALIZATION

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        return (inputs[0].shape,)

    def row_size(self, shape: Shape) -> int:
        return math.prod(shape[axis] for axis in self.axes)

    @property
    def has_gain(self) -> bool:
        return bool((self.gain != 1).any())

    def rows(self, x: Array) -> tuple[Array, Array]:
        """Returns the elements to divide, centred if need be, and the length of each row."""
        x = x.astype(np.float64)
        x = x - x.mean(self.axes, keepdims=True) if self.centres else x
        return x, np.sqrt(np.square(x).sum(self.axes, keepdims=True))

    def guarded(self, lengths: Array) -> Array:
        join = {Guard.UNDER_ROOT: np.hypot, Guard.ADDED: np.add, Guard.FLOOR: np.maximum}
        return np.asarray(join[self.guard](lengths, self.epsilon))

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, lengths = self.rows(inputs[0].data)
        return (x / self.guarded(lengths) * self.gain,)


class Levels:
    """Statistics of the rows that one normalization saw during calibration."""

    def __init__(self) -> None:
        self.span = Range(0, 0)  # of the elements that are divided
        self.sharpest = 0.0  # the greatest ratio of an element to the length of its row
        self._inverse_squares = 0.0
        self._count = 0

    def add(self, op: Normalization, x: Array) -> None:
        x, lengths = op.rows(x)
        peaks = np.abs(x).max(op.axes, keepdims=True)
        self.span = self.span.hull(Range.of(x))
        with np.errstate(all="ignore"):  # a row of zeros has the length 0
            self.sharpest = max(self.sharpest, float(np.nan_to_num(peaks / lengths).max()))
            self._inverse_squares += float(np.sum(op.guarded(lengths) ** -2))
        self._count += lengths.size

    def noise_gain(self) -> float:
        """Returns the mean factor by which the division amplifies the power of input noise."""
        return self._inverse_squares / self._count
