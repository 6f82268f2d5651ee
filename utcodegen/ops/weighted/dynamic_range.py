"""Quantization with scales that are found at run time."""

import math
from dataclasses import dataclass

import numpy as np

from utcodegen.fixed import round_half_away
from utcodegen.ir import FLOAT32, Array, Op, Shape, Tensors, Types, require

_LOW, _HIGH = -128, 127


@dataclass(frozen=True)
class QuantizeBatches(Op):
    """Quantizes each batch of the input to 8 bits, rounding as LiteRT does on Arm and x86.

    The outputs are the codes minus their zero point, as floats, and the scale of each batch. A
    batch that holds a NaN gets a scale of NaN.
    """

    batches: Shape  # the shape of the scales, which has one element for each batch
    symmetric: bool

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        require(inputs[0].size, "the input is empty")
        return inputs[0].shape, self.batches

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x = inputs[0].data.reshape(math.prod(self.batches), -1)
        with np.errstate(all="ignore"):
            scale, inverse, zero = (_symmetric if self.symmetric else _asymmetric)(x)
            codes = round_half_away(np.nan_to_num(x * inverse)).clip(_LOW - zero, _HIGH - zero)
        return codes.reshape(outputs[0].shape), scale.reshape(self.batches)

    def describe(self) -> str:
        return "quantize"


def _symmetric(x: Array) -> tuple[Array, Array, Array]:
    reach = np.abs(x).max(axis=1, keepdims=True)
    reach = np.where(reach == 0, _HIGH, reach)
    return reach / _HIGH, _HIGH / reach, np.zeros_like(reach)


def _asymmetric(x: Array) -> tuple[Array, Array, Array]:
    low, high = x.min(1, keepdims=True, initial=0), x.max(1, keepdims=True, initial=0)
    step = np.where(low == high, 1, (high - low).astype(np.float64) / (_HIGH - _LOW))
    below, above = -low / step, high / step
    zero = np.where(below - _LOW < above + _HIGH, _LOW + below, _HIGH - above)
    scale = step.astype(FLOAT32)
    return scale, 1 / scale, round_half_away(np.nan_to_num(zero))
