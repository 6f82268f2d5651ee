"""The one operator that stands for every normalization, while a model is being quantized."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from utcodegen.ir import Array, Op, Shape, Tensors, Types
from utcodegen.quantizer.statistics import Range


class Guard(Enum):
    """How the constant `e` keeps the length `n` of a silent row from being 0."""

    UNDER_ROOT = auto()  # sqrt(n**2 + e**2)
    ADDED = auto()  # n + e
    FLOOR = auto()  # max(n, e)


@dataclass(frozen=True, eq=False)
class Normalization(Op):
    """Scales each row to the length `gain`. A row is the elements that differ only along `axes`.

    Dividing by a standard deviation is the same, with the root of the row's size as the gain.
    """

    axes: Shape
    centres: bool  # whether it first subtracts the row's mean
    guard: Guard
    epsilon: float  # a length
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
        """The elements that are divided, and the length of each row of them."""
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
    """What the samples showed of the rows of one normalization."""

    def __init__(self) -> None:
        self.span = Range(0, 0)  # of the elements that are divided
        self.sharpest = 0.0  # the greatest ratio of an element to the length of its row
        self._inverse_squares = 0.0
        self._count = 0

    def add(self, op: Normalization, x: Array) -> None:
        x, lengths = op.rows(x)
        peaks = np.abs(x).max(op.axes, keepdims=True)
        self.span = self.span.hull(Range.of(x))
        with np.errstate(all="ignore"):  # a silent row has no length
            self.sharpest = max(self.sharpest, float(np.nan_to_num(peaks / lengths).max()))
            self._inverse_squares += float(np.sum(op.guarded(lengths) ** -2))
        self._count += lengths.size

    def noise_gain(self) -> float:
        """The mean factor by which the division raises the power of noise in the input."""
        return self._inverse_squares / self._count
