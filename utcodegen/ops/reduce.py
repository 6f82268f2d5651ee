"""Reductions over any set of axes. Floats are combined in order, so kernels match exactly."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.fixed import Activation, Requant
from utcodegen.fixed.single_rounding import SingleRequant
from utcodegen.ir import (
    BOOL,
    FLOAT32,
    INT8,
    INT16,
    INT32,
    INT64,
    Array,
    Op,
    Shape,
    Tensor,
    Tensors,
    TensorType,
    Types,
    Work,
    require,
)
from utcodegen.ops.constraints import (
    CODES,
    NUMBERS,
    farthest_step,
    limits,
    output_requant,
    require_multiplier,
    require_one_type,
    require_scaled,
    require_type,
    tolerated_steps,
)
from utcodegen.ops.convert import require_same_coding

_LARGEST_COUNT = 2**23  # keeps a sum of 8-bit codes within int32


def _in_order(function: np.ufunc, terms: Array) -> Array:
    """Reduces the last axis from left to right. NumPy's pairwise order would round differently."""
    started = np.insert(terms, 0, function.identity, axis=-1)
    return function.accumulate(started, axis=-1)[..., -1]


@dataclass(frozen=True)
class Reduce(Op):
    axes: tuple[int, ...]  # ascending, and none negative
    keep_dims: bool

    @abstractmethod
    def check(self, x: TensorType, out: TensorType) -> None: ...

    @abstractmethod
    def combine(self, terms: Array, x: TensorType, out: TensorType) -> Array:
        """Reduces the last axis of a matrix."""

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        self.check(x, out)
        if self.keep_dims:
            return (tuple(1 if axis in self.axes else n for axis, n in enumerate(x.shape)),)
        return (tuple(n for axis, n in enumerate(x.shape) if axis not in self.axes),)

    def count(self, x: TensorType) -> int:
        return math.prod(x.shape[axis] for axis in self.axes)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (x,), (out,) = inputs, outputs
        moved = np.moveaxis(x.data, self.axes, range(-len(self.axes), 0))
        terms = moved.reshape(out.size, self.count(x.type))
        return (self.combine(terms, x.type, out).reshape(out.shape),)

    def describe(self) -> str:
        return f"over axes {', '.join(map(str, self.axes))}" if self.axes else ""


@dataclass(frozen=True)
class Sum(Reduce):
    def check(self, x: TensorType, out: TensorType) -> None:
        require_one_type(x, out, *NUMBERS)
        if x.dtype in CODES:
            require_scaled(out, "output")
            require(self.count(x) <= _LARGEST_COUNT, "it reduces more than 2^23 elements")
            require_multiplier(float(x.scale) / float(out.scale), self.count(x) * farthest_step(x))
            self.scaling(x, out)

    def scaling(self, x: TensorType, out: TensorType) -> Requant:
        """Returns the requantization for a sum of codes from which the zero point is subtracted."""
        return output_requant(np.float64(x.scale) / np.float64(out.scale), out, Activation.NONE)

    def requant(self, inputs: Types, outputs: Types) -> Requant | None:
        return self.scaling(*inputs, *outputs) if inputs[0].dtype in CODES else None

    def combine(self, terms: Array, x: TensorType, out: TensorType) -> Array:
        if x.dtype in CODES:
            return self.scaling(x, out).apply(Tensor(x, terms).centred().sum(axis=-1))
        return _in_order(np.add, terms)


@dataclass(frozen=True)
class Mean(Sum):
    def check(self, x: TensorType, out: TensorType) -> None:
        require(self.count(x), "the mean is over no elements")
        super().check(x, out)

    def scaling(self, x: TensorType, out: TensorType) -> Requant:
        # TFLite Micro divides the integer multiplier by the count, and truncates. It first shifts
        # the multiplier left as far as it can while the quotient fits in 32 bits and the right
        # shift is at most 31.
        scaling, count = super().scaling(x, out), self.count(x)
        bits = np.minimum(count.bit_length() - 1, 31 + scaling.shift)
        return replace(
            scaling, multiplier=(scaling.multiplier << bits) // count, shift=scaling.shift - bits
        )

    def combine(self, terms: Array, x: TensorType, out: TensorType) -> Array:
        total, count = super().combine(terms, x, out), self.count(x)
        if x.dtype in CODES:
            return total
        return total / count if x.dtype == FLOAT32 else (total - np.fmod(total, count)) // count


@dataclass(frozen=True)
class Product(Reduce):
    def check(self, x: TensorType, out: TensorType) -> None:
        require_one_type(x, out, INT8, INT16, INT32, INT64, FLOAT32)
        if x.dtype in CODES:
            require_scaled(out, "output")
            require(self.count(x), "the product is over no elements")
            require(
                self.scaling(x, out).shift < 8,
                "the scales give a multiplier of 128 or more for each term",
            )

    def scaling(self, x: TensorType, out: TensorType) -> SingleRequant:
        return SingleRequant.shortened(
            output_requant(self._ratio_per_term(x, out), out, Activation.NONE)
        )

    def _ratio_per_term(self, x: TensorType, out: TensorType) -> float:
        """Returns the ratio to apply once for each term, which spreads the rescaling evenly."""
        return float(float(x.scale) / float(out.scale) ** (1 / self.count(x)))

    def is_precise(self, x: TensorType, out: TensorType) -> bool:
        """Returns whether the partial products fit 32 bits and their rounding stays tolerable."""
        share, count = self._ratio_per_term(x, out), self.count(x)
        with np.errstate(all="ignore"):
            growth = (farthest_step(x) * share) ** np.arange(count)
            largest = farthest_step(x) * growth.max() * max(share, 1)
            error = share / 2 * growth[:-1].sum()
        return bool(largest < 2**30 and error <= tolerated_steps(out))

    def combine(self, terms: Array, x: TensorType, out: TensorType) -> Array:
        if x.dtype not in CODES:
            return _in_order(np.multiply, terms)
        scaling = self.scaling(x, out)
        product, *others = Tensor(x, terms).centred().T
        for term in others:
            product = scaling.rescale(product * term)
        return scaling.apply(product)

    def work(self, inputs: Types, outputs: Types) -> Work:
        return Work(self.count(inputs[0]) if inputs[0].dtype in CODES else 1, 0)


@dataclass(frozen=True)
class Extreme(Reduce):
    """The maximum or minimum, ignoring NaN. For booleans these are "any" and "all"."""

    greatest: bool

    def check(self, x: TensorType, out: TensorType) -> None:
        require_one_type(x, out, *NUMBERS, BOOL)
        require_same_coding(x, out)

    def combine(self, terms: Array, x: TensorType, out: TensorType) -> Array:
        lowest, highest = limits(x.dtype)
        pick, start = (np.fmax, lowest) if self.greatest else (np.fmin, highest)
        return np.asarray(pick.reduce(terms, axis=-1, initial=start))


@dataclass(frozen=True)
class ExtremePosition(Extreme):
    """The index at which the maximum or minimum first occurs."""

    def check(self, x: TensorType, out: TensorType) -> None:
        require_type(x, "input", *NUMBERS, BOOL)
        require_type(out, "output", INT32, INT64)
        require(self.count(x), "the axis is empty")

    def combine(self, terms: Array, x: TensorType, out: TensorType) -> Array:
        best = super().combine(terms, x, out)
        found = (terms == best[:, None]) & (terms != limits(x.dtype)[not self.greatest])
        return np.asarray(found.argmax(axis=-1))
