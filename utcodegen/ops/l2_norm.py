"""Scaling each vector along the last axis to unit length."""

from dataclasses import dataclass

import numpy as np

from utcodegen.fixed import rescale
from utcodegen.fixed.inverse_root import inverse_root
from utcodegen.ir import FLOAT32, INT8, UINT8, Array, Op, Shape, Tensors, TensorType, Types, require
from utcodegen.ops.constraints import float_slack, limits, require_one_type
from utcodegen.ops.softmax import require_depth, require_output_coding

LEAST_NORM = 1e-6
_FRACTION_BITS = 7


@dataclass(frozen=True)
class L2Normalize(Op):
    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x,), (out,) = inputs, outputs
        require_one_type(x, out, INT8, UINT8, FLOAT32)
        require(x.shape, "the input is a scalar")
        if x.dtype != FLOAT32:
            require_output_coding(out, 2**_FRACTION_BITS, np.iinfo(out.dtype).min + 128)
            require_depth(x, 2**15)
        return (x.shape,)

    def early_bits(self, x: TensorType) -> int:
        """Returns the left shift before rescaling, which is where uint8 gets its fraction bits."""
        return _FRACTION_BITS if x.dtype == UINT8 else 0

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (x,), (out,) = inputs, outputs
        values = x.data if out.dtype == FLOAT32 else x.centred()
        total = np.square(values).sum(axis=-1, keepdims=True)
        if out.dtype == FLOAT32:
            return (values / np.maximum(np.sqrt(total), LEAST_NORM),)
        (multiplier, shift), early = inverse_root(total), self.early_bits(x.type)
        steps = rescale(values << early, multiplier, shift + _FRACTION_BITS - early)
        return ((steps + out.zero_point).clip(*limits(out.dtype)),)

    def slack(self, inputs: Tensors, result: Array) -> float:
        return float_slack(result)
