"""Pooling. Padding is left out of each window, and does not count in an average."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from utcodegen.fixed import Activation, EvenRequant, divide_to_even
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    UINT8,
    Array,
    Op,
    Shape,
    Tensors,
    TensorType,
    Types,
    Window,
    Work,
    require,
)
from utcodegen.ops.constraints import (
    float_slack,
    limits,
    require_one_type,
    require_scaled,
    windowed_shape,
    with_activation,
)
from utcodegen.ops.convert import require_same_coding


@dataclass(frozen=True)
class Pool2D(Op):
    activation: Activation
    window: Window

    dtypes: ClassVar[tuple[np.dtype[Any], ...]] = INT8, UINT8, INT16, FLOAT32

    @abstractmethod
    def pool(self, x: Array) -> Array: ...

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        require_one_type(x, out, *self.dtypes)
        require(len(x.shape) == 4, f"the input has rank {len(x.shape)}, not 4")
        if x.dtype != FLOAT32:
            self.check_codings(x, out)
            bits = 31 - 8 * x.dtype.itemsize  # keeps a sum of codes within int32
            require(self.window.tap_count <= 2**bits, f"the window has over 2^{bits} taps")
            if self.activation is not Activation.NONE:
                require_scaled(out, "output")
        return (windowed_shape(x, self.window, x.shape[3]),)

    def check_codings(self, x: TensorType, out: TensorType) -> None:
        require_same_coding(x, out)

    def bounds(self, out: TensorType) -> tuple[int, int]:
        """Returns the lowest and the highest output code that the activation lets through."""
        return self.activation.bounds(out.scale, out.zero_point, out.dtype)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (x,), (out,) = inputs, outputs
        if out.dtype == FLOAT32:
            return (self.pool(x.data).clip(*self.activation.value),)
        return (self.pool(x.data.astype(np.int64)).clip(*self.bounds(out)),)

    def work(self, inputs: Types, outputs: Types) -> Work:
        return Work(self.window.tap_count, self.window.tap_count * outputs[0].size)

    def describe(self) -> str:
        return with_activation(self.window.describe(), self.activation)

    def _taps(self, x: Array, fill: Any = 0) -> Iterator[Array]:
        return (seen for _, _, seen in self.window.taps(x, fill))

    def _average(self, x: Array) -> Array:
        total, count = reduce(np.add, self._taps(x)), reduce(np.add, self._taps(np.ones_like(x)))
        if x.dtype == FLOAT32:
            return total / count
        return np.asarray(np.sign(total) * ((np.abs(total) + count // 2) // count))


@dataclass(frozen=True)
class AveragePool2D(Pool2D):
    def pool(self, x: Array) -> Array:
        return self._average(x)


@dataclass(frozen=True)
class ScaledAveragePool2D(Pool2D):
    """ONNX's quantized average, which has its own output scale and rounds once, halves to even."""

    dtypes = INT8, INT16

    def check_codings(self, x: TensorType, out: TensorType) -> None:
        require_scaled(out, "output")
        largest_sum = self.window.tap_count << 8 * x.dtype.itemsize
        require(2**-8 < x.scale / out.scale < 2**30 / largest_sum, "the scales are too far apart")

    def requant(self, inputs: Types, outputs: Types) -> EvenRequant:
        (x,), (out,) = inputs, outputs
        ratio = np.float64(x.scale) / out.scale
        return EvenRequant.from_ratio(ratio, out.zero_point, self.bounds(out))

    def pool(self, x: Array) -> Array:
        return np.asarray(reduce(np.add, self._taps(x)))

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        steps, requant = inputs[0].centred(), self.requant((inputs[0].type,), outputs)
        total, count = self.pool(steps), self.pool(np.ones_like(steps))
        mean = divide_to_even(total * requant.factor, count << requant.right)
        return ((mean + requant.zero_point).clip(requant.low, requant.high),)


@dataclass(frozen=True)
class MaxPool2D(Pool2D):
    def pool(self, x: Array) -> Array:
        lowest, _ = limits(x.dtype)
        return np.asarray(reduce(np.fmax, self._taps(x, lowest), lowest))


@dataclass(frozen=True)
class L2Pool2D(Pool2D):
    dtypes = (FLOAT32,)

    def pool(self, x: Array) -> Array:
        return np.asarray(np.sqrt(self._average(x * x)))

    def slack(self, inputs: Tensors, result: Array) -> float:
        return float_slack(result)
