"""Operators that go along one axis in order: running sums and ranking."""

from dataclasses import dataclass

import numpy as np

from utcodegen.fixed import LEAST_RATIO, Activation, Requant
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    INT32,
    INT64,
    Array,
    Op,
    Shape,
    Tensors,
    TensorType,
    Types,
    require,
)
from utcodegen.ops.constraints import (
    NUMBERS,
    output_requant,
    require_one_type,
    require_scaled,
    require_type,
)
from utcodegen.ops.convert import require_same_coding

_FRACTION_BITS = 19


def sum_fraction_bits(x: TensorType, out: TensorType) -> int:
    """Returns the fraction bits that CUMSUM and ADD_N give a sum of codes before rescaling it.

    It is TFLite Micro's number, unless that would make the multiplier too small to store.
    """
    ratio = float(x.scale) / float(out.scale)
    return _FRACTION_BITS if ratio >= LEAST_RATIO * 2**_FRACTION_BITS else 0


@dataclass(frozen=True)
class CumulativeSum(Op):
    axis: int
    exclusive: bool
    reverse: bool

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        require_one_type(x, out, INT8, INT32, INT64, FLOAT32)
        if x.dtype == INT8:
            require_scaled(out, "output")
            self.scaling(x, out)
        return (x.shape,)

    def scaling(self, x: TensorType, out: TensorType) -> Requant:
        ratio = np.float64(x.scale) / np.float64(out.scale) / 2 ** sum_fraction_bits(x, out)
        return output_requant(ratio, out, Activation.NONE)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (x,), (out,) = inputs, outputs
        order = slice(None, None, -1 if self.reverse else 1)
        terms = np.moveaxis(x.centred() if out.dtype == INT8 else x.data, self.axis, 0)[order]
        totals = np.cumulative_sum(terms, axis=0, include_initial=True)
        sums = np.moveaxis((totals[:-1] if self.exclusive else totals[1:])[order], 0, self.axis)
        if out.dtype != INT8:
            return (sums,)
        return (self.scaling(x.type, out).apply(sums << sum_fraction_bits(x.type, out)),)

    def describe(self) -> str:
        return f"along axis {self.axis}"


@dataclass(frozen=True)
class TopK(Op):
    """The greatest values along the last axis, and their positions. NaN ranks last."""

    k: int

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (values, positions) = inputs, outputs
        require_one_type(x, values, *NUMBERS)
        require_same_coding(x, values)
        require_type(positions, "second output", INT16, INT32)
        require(x.shape, "the input is a scalar")
        *others, depth = x.shape
        require(0 <= self.k <= depth, f"k is {self.k}, but the last axis has {depth} elements")
        require(depth - 1 <= np.iinfo(positions.dtype).max, "the positions do not fit their type")
        return ((*others, self.k),) * 2

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x = inputs[0].data
        positions = np.argsort(-x if x.dtype == FLOAT32 else ~x, stable=True)[..., : self.k]
        return np.take_along_axis(x, positions, axis=-1), positions

    def describe(self) -> str:
        return f"k = {self.k}"
