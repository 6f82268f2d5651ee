"""Gives a usable scale to all-zero constants, such as the first state of an unrolled LSTM.

Their range is empty, so the converter gives them a scale of 0, with which no operator can compute.
Zero is exact at every scale, so each operator gets them at a scale that suits it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from utcodegen import limits
from utcodegen.frontends.shapes import require_usable_shape
from utcodegen.frontends.tflite.readers.shapes import broadcast_shape
from utcodegen.frontends.tflite.records import OperatorRecord
from utcodegen.ir import FLOAT32, Array, Quantization, TensorType, Types, Value
from utcodegen.ops.constraints import CODES, require_type

# A result that is computed from 0 may get a denormal scale, which is no more usable than 0.
_LEAST_SCALE = np.finfo(FLOAT32).smallest_normal
_ANY_SCALE = np.float32(2**-12)
# The input positions of the activations, the weights and the bias. The bias's scale is the product
# of the other two.
_BIASED = {
    "CONV_2D": (0, 1, 2),
    "DEPTHWISE_CONV_2D": (0, 1, 2),
    "FULLY_CONNECTED": (0, 1, 2),
    "TRANSPOSE_CONV": (2, 1, 3),
}
# These operators accept a scale of 0, and their other operands do not suggest a better one.
_UNCHANGED = {
    "ASSIGN_VARIABLE",
    "BATCH_MATMUL",
    "CUSTOM",
    "IF",
    "STABLEHLO_COMPOSITE",
    "SVDF",
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
}

_Inputs = tuple[Value | None, ...]


def is_unscaled_zero(value: Value | None) -> bool:
    if value is None or value.data is None or value.type.dtype not in CODES:
        return False
    kind = value.type
    if not kind.quantization or not 0 <= kind.scales.min() <= kind.scales.max() < _LEAST_SCALE:
        return False
    return not value.data.any() or bool((value.data == kind.zero_point).all())


def zeros_like(name: str, kind: TensorType) -> Value:
    require_usable_shape(kind.shape, name)
    limits.FOLDING.spend(kind.size)
    return Value(name, kind, np.full(kind.shape, kind.zero_point).astype(kind.dtype))


def with_scaled_zeros(operator: OperatorRecord, inputs: _Inputs, outputs: Types) -> _Inputs:
    """Returns the operator's inputs, with a scale for each all-zero constant that has none."""
    zeros = {place: x for place, x in enumerate(inputs) if x and is_unscaled_zero(x)}
    if not zeros or operator.name in _UNCHANGED:
        return inputs
    if operator.name in _BIASED:
        return _keeping_bias(inputs, *_BIASED[operator.name])
    scaled, neighbours = list(inputs), (*(x.type for x in inputs if x), *outputs)
    for place, x in zeros.items():
        others = outputs[place : place + 1] if operator.name == "WHILE" else neighbours
        if coding := _suitable_coding(x.type, others):
            scaled[place] = zeros_like(x.name, replace(x.type, quantization=coding))
    return tuple(scaled)


def zero_product(name: str, inputs: _Inputs, outputs: Types) -> list[Value] | None:
    """Returns the zeros that a MUL by unscaled zeros gives, or None for any other MUL.

    The converter gives such a product no usable scale either.
    """
    operands = [x.type for x in inputs if x]
    if len(operands) != 2 or not any(map(is_unscaled_zero, inputs)):
        return None
    (out,) = outputs
    if not out.quantization or {kind.dtype for kind in operands} != {out.dtype}:
        return None
    shape = broadcast_shape(operands[0].shape, operands[1].shape, name)
    require_type(out, "output", *CODES)
    return [zeros_like(name, replace(out, shape=shape))]


def _suitable_coding(zeros: TensorType, others: Sequence[TensorType]) -> Quantization | None:
    """Returns a scale for the zeros, preferably another operand's, since many must match."""
    scaled = [kind for kind in others if len(kind.scales) == 1 and kind.scale >= _LEAST_SCALE]
    alike = (kind.quantization for kind in scaled if kind.dtype == zeros.dtype)
    return next(alike, Quantization((_ANY_SCALE,), (0,)) if scaled else None)


def _keeping_bias(inputs: _Inputs, *positions: int) -> _Inputs:
    """Gives the zeros the scale that the bias implies, since a scale of 0 would lose the bias."""
    x, weights, bias = (inputs[place] if place < len(inputs) else None for place in positions)
    if not (x and weights and bias and weights.type.quantization and bias.type.scales.all()):
        return inputs
    scaled, steps = list(inputs), bias.type.scales

    def rescale(place: int, zeros: Value, scales: Array) -> None:
        axis = zeros.type.quantization.axis if zeros.type.quantization else 0
        coding = Quantization(tuple(scales), (0,) * len(scales), axis)
        scaled[place] = zeros_like(zeros.name, replace(zeros.type, quantization=coding))

    with np.errstate(all="ignore"):
        if is_unscaled_zero(x):
            x_scale = steps[0] / weights.type.scale if weights.type.scale else _ANY_SCALE
            rescale(positions[0], x, np.array([x_scale]))
        else:
            x_scale = x.type.scale
        if is_unscaled_zero(weights) and x_scale:
            rescale(positions[1], weights, steps / x_scale)
    return tuple(scaled)
