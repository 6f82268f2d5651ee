"""Resizing the height and the width of NHWC images."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from utcodegen.fixed import Integers, round_half_away, shift_right_rounding
from utcodegen.ir import FLOAT32, INT8, INT16, Array, Op, Shape, Tensors, TensorType, Types, require
from utcodegen.ops.constraints import CODES, float_slack, require_one_type

_LONGEST_SIDE = 2**16  # the kernels' tables hold 16-bit positions
_ONE = 2**10  # 1.0 as a fixed-point position
_MOST_DRIFT = _ONE // 32  # a side of up to 64 outputs never drifts further


class Samples(NamedTuple):
    """For each output along one axis, its two input neighbours and the weight of the second."""

    lower: Integers
    upper: Integers
    fraction: Array


@dataclass(frozen=True)
class Resize(Op):
    """A resize that copies or blends codes as they are, so the output has the input's scale."""

    size: tuple[int, int]
    align_corners: bool
    half_pixel_centers: bool

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        require_one_type(x, out, *CODES, FLOAT32)
        require(len(x.shape) == 4, f"the input has rank {len(x.shape)}, not 4")
        batch, height, width, channels = x.shape
        require(min(*self.size, height, width) > 0, "each height and width must be at least 1")
        require(
            max(batch * height, width, *self.size) <= _LONGEST_SIDE,
            f"a side is longer than {_LONGEST_SIDE}",
        )
        return ((batch, *self.size, channels),)

    def describe(self) -> str:
        if self.align_corners:
            return "aligned corners"
        return "half-pixel" if self.half_pixel_centers else ""

    def _spans(self, old: int, new: int) -> tuple[int, int]:
        return (old - 1, new - 1) if self.align_corners and new > 1 else (old, new)

    def _centres(self, old: int, new: int) -> Array:
        """Returns each output's coordinate in the input, computed in float32 as in TFLite."""
        above, below = np.array(self._spans(old, new), np.float32)
        return np.asarray(
            (np.arange(new, dtype=np.float32) + self.half_pixel_centers / 2) * (above / below)
        )


@dataclass(frozen=True)
class ResizeNearest(Resize):
    def sources(self, x: TensorType, axis: int) -> Integers:
        centres = self._centres(x.shape[axis], self.size[axis - 1])
        nearest = round_half_away(centres) if self.align_corners else centres
        return np.minimum(nearest.astype(np.int64), x.shape[axis] - 1)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (x,) = inputs
        return (x.data[:, self.sources(x.type, 1)][:, :, self.sources(x.type, 2)],)


@dataclass(frozen=True)
class ResizeBilinear(Resize):
    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        require(
            not (self.align_corners and self.half_pixel_centers),
            "align_corners and half_pixel_centers exclude each other",
        )
        return super().infer(inputs, outputs)

    def samples(self, x: TensorType, axis: int) -> Samples:
        """Returns the samples along `axis`, with 10-bit fractions for int8 and int16 only."""
        old, new = x.shape[axis], self.size[axis - 1]
        if x.dtype not in (INT8, INT16):
            at = self._centres(old, new) - self.half_pixel_centers / 2
            lower, upper = np.floor(at).clip(0, old - 1), np.ceil(at).clip(0, old - 1)
            return Samples(lower.astype(np.int64), upper.astype(np.int64), at - lower)
        stepped, exact = self._fixed_positions(old, new)
        fixed = exact if self.drifts(x, axis) else stepped
        # A step that was rounded up can carry TFLite Micro past the edge of the image.
        lower, fraction = np.divmod(fixed.clip(0, (old - 1) * _ONE), _ONE)
        return Samples(lower, lower + (fraction > 0), fraction.astype(np.int16))

    def drifts(self, x: TensorType, axis: int) -> bool:
        """Returns whether TFLite's rounded step would sample int8 or int16 too far off."""
        stepped, exact = self._fixed_positions(x.shape[axis], self.size[axis - 1])
        return x.dtype in (INT8, INT16) and bool(np.abs(stepped - exact).max() > _MOST_DRIFT)

    def _fixed_positions(self, old: int, new: int) -> tuple[Integers, Integers]:
        """Returns the fixed-point positions in two versions.

        The first are multiples of a rounded step, as in TFLite. The second are each rounded
        separately, so their error does not accumulate.
        """
        above, below = self._spans(old, new)
        step = (_ONE * above + below // 2) // below
        stepped = np.arange(new) * step + self.half_pixel_centers * (step // 2 - _ONE // 2)
        offset = self.half_pixel_centers / 2
        exact = ((np.arange(new) + offset) * above / below - offset) * _ONE
        return stepped, round_half_away(exact).astype(np.int64)

    def positions(self, x: TensorType, axis: int) -> Array:
        """Returns the input coordinates of `samples`, as real numbers."""
        lower, upper, fraction = self.samples(x, axis)
        return np.asarray(
            lower + (upper - lower) * fraction / (_ONE if fraction.dtype == INT16 else 1)
        )

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (x,), (out,) = inputs, outputs
        rows, columns = self.samples(x.type, 1), self.samples(x.type, 2)
        fixed = rows.fraction.dtype == INT16
        values, one = (x.data.astype(np.int64), _ONE) if fixed else (x.data.astype(FLOAT32), 1)
        down, across = rows.fraction[:, None, None], columns.fraction[:, None]
        total = np.zeros(out.shape, values.dtype)
        for at_x, x_share in (columns.lower, one - across), (columns.upper, across):
            for at_y, y_share in (rows.lower, one - down), (rows.upper, down):
                total += values[:, at_y][:, :, at_x] * y_share * x_share
        if fixed:
            return (shift_right_rounding(total, 20),)
        return (total if out.dtype == FLOAT32 else np.floor(total + 0.5),)

    def slack(self, inputs: Tensors, result: Array) -> float:
        return float_slack(inputs[0].data)
