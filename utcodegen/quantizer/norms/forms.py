"""Spells a normalization with operators that TFLite Micro has.

Every integer form holds rows of any level that the input's codes can, whether or not the samples
had such rows: the scales inside it follow from the scale of its input.
"""

import math
from dataclasses import replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.ir import INT8, INT16, INT64, Array, Node, Quantization, TensorType, Value, require
from utcodegen.ops.arithmetic import Add, Div, Mul, Sub
from utcodegen.ops.binary import Combine
from utcodegen.ops.convert import Requantize
from utcodegen.ops.curves import Rsqrt
from utcodegen.ops.l2_norm import L2Normalize
from utcodegen.ops.layout import Pad, Reshape
from utcodegen.ops.reduce import Mean, Sum
from utcodegen.ops.strided import picking, positions
from utcodegen.ops.unary import Unary
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.ops.weighted.matmul import MatMul
from utcodegen.quantizer.codings import coded_constant, spanning, widened, with_step
from utcodegen.quantizer.norms.operator import Guard, Levels, Normalization
from utcodegen.quantizer.statistics import Range
from utcodegen.quantizer.steps import Composite, Steps, real_constant
from utcodegen.quantizer.weights import coded_bias

_TOP = 2**15 - 1
_UNIT_STEP = 1 / 128  # of the output of an int8 L2_NORMALIZATION
_MOST_SHORT_NOISE = 10 ** (-31 / 10)  # 31 dB below the signal
_ROOM = 1.25  # for data that goes beyond the samples
_MOST_TERMS = 2**16  # in a sum of int16 codes, which has 32 bits
_LEAST_PEAK = 256  # codes, which keeps the multiplier of their squares below 1
# Rows, and their sizes, that a matrix product is used for. Each row is a call of its kernel.
_MOST_PRODUCTS, _PRODUCT_SIZES = 128, range(32, 2**14)


def can_be_short(op: Normalization, x: TensorType, levels: Levels) -> bool:
    """Whether the quickest form is accurate: it rounds coarsely, and subtracts the mean in int8."""
    x = _centred(x, levels) if op.centres else x
    size, step = op.row_size(x.shape), float(x.scale)
    squared_steps = _UNIT_STEP**2 + (step**2 * levels.noise_gain() if op.centres else 0)
    return (
        x.dtype == INT8
        and op.axes == (len(x.shape) - 1,)
        and size * squared_steps / 12 <= _MOST_SHORT_NOISE
        and op.epsilon <= step * (127 - x.zero_point) / 2
    )


def float_form(node: Node) -> Node:
    """Any other operator is its own float form."""
    if not isinstance(op := node.op, Normalization):
        return node
    (x,), step = node.inputs, Steps(node)
    x = step(Sub(), x, step(Mean(op.axes, True), x)) if op.centres else x
    total = step(Sum(op.axes, True), step(Unary("SQUARE"), x))
    if op.guard is Guard.UNDER_ROOT:
        length = step(Unary("SQRT"), step(Add(), total, op.epsilon**2))
    else:
        join = Add() if op.guard is Guard.ADDED else Combine("MAXIMUM")
        length = step(join, step(Unary("SQRT"), total), op.epsilon)
    step(Mul(), x, step(Div(), op.gain, length))
    return replace(node, op=step.composite())


def integer_form(node: Node, levels: Levels) -> Composite:
    """`node` has the integer types already. Raises UnsupportedError."""
    op, (x,), step = node.op, node.inputs, Steps(node)
    assert isinstance(op, Normalization)
    # Rounding the input adds more than this to the length of a row.
    if op.epsilon <= float(x.type.scale) * math.sqrt(op.row_size(x.type.shape)) / 4:
        op = replace(op, guard=Guard.UNDER_ROOT, epsilon=0.0)
    require(op.guard is Guard.UNDER_ROOT, "its epsilon is large, and is not under the root")
    if op.short:
        _short(op, x, levels, step)
    else:
        _wide(op, x, node.outputs[0].type, levels, step)
    return step.composite()


def _up_to(reach: float) -> TensorType:
    return with_step(INT16, reach / _TOP)


def _reach(x: Value) -> float:
    return float(x.type.scale) * _TOP


def _constant(numbers: Array | float, dtype: np.dtype[np.signedinteger]) -> Value:
    real = real_constant("", numbers)
    return coded_constant(real, spanning(Range.of(np.asarray(numbers)), dtype))


def _centred(x: TensorType, levels: Levels) -> TensorType:
    """For `x` less its mean. Where that fits the same scale, it is not rounded a second time."""
    needed = spanning(levels.span, x.dtype) if levels.span.reach else x
    return replace(
        needed,
        shape=x.shape,
        quantization=Quantization((max(needed.scale, x.scale),), (needed.zero_point,)),
    )


def _short(op: Normalization, x: Value, levels: Levels, step: Steps) -> None:
    """L2_NORMALIZATION sums the squares in 32 bits. An extra element in each row is its epsilon."""
    shape, unit = x.type.shape, with_step(INT8, _UNIT_STEP)
    if op.centres:
        x = step(Sub(), x, _by_row(Mean, op, x, x.type, step), kind=_centred(x.type, levels))
    if op.epsilon:
        margins = (*[(0, 0)] * (len(shape) - 1), (0, 1))
        code = x.type.zero_point + round(op.epsilon / float(x.type.scale))
        x = step(Pad(margins, code), x, kind=x.type)
    y = step(L2Normalize(), x, kind=unit)
    if op.epsilon:
        y = step(picking(positions(y.type.shape)[..., :-1], y.type), y, kind=unit)
    if op.has_gain:
        step(Mul(), y, _constant(op.gain, INT8))


def _wide(op: Normalization, x: Value, out: TensorType, levels: Levels, step: Steps) -> None:
    """In int16, which holds the squares of 8-bit codes. An int16 input is divided twice."""
    if out.dtype == INT8:
        x = step(Requantize(), x, kind=widened(x.type))
    peak = max(_ROOM * levels.span.reach, _LEAST_PEAK * float(x.type.scale))
    if op.centres:
        x = step(Sub(), x, _by_row(Mean, op, x, x.type, step), kind=_centred(x.type, levels))
    root_size = math.sqrt(op.row_size(x.type.shape))
    total, least = _sum_of_squares(op, x, peak, peak * root_size, step)
    guard = _constant(op.epsilon**2, INT16) if op.epsilon else None
    if out.dtype == INT16:
        # A rough factor takes up to 45 dB out of the spread of the levels, and its error divides
        # out again. Rows then have a length of about 1 at most.
        rough = step(Rsqrt(), total, kind=_up_to(1 / max(least, op.epsilon)))
        peak = _ROOM**2 * max(levels.sharpest, 1 / root_size)
        x = step(Mul(), x, rough, kind=_up_to(peak))
        total, least = _sum_of_squares(op, x, peak, min(peak * root_size, 2), step)
        if guard:
            raised = step(Mul(), rough, _constant(op.epsilon, INT16), kind=_up_to(1))
            guard = step(Mul(), raised, raised, kind=_up_to(1))
    if guard:
        total = step(Add(), total, guard, kind=_up_to(_reach(total) + _reach(guard)))
    factor = step(Rsqrt(), total, kind=_up_to(1 / max(least, math.sqrt(total.type.scale))))
    if op.has_gain:
        gain = _constant(op.gain, INT16)
        factor = step(Mul(), factor, gain, kind=_up_to(_reach(factor) * _reach(gain)))
    if out.dtype == INT8:
        step(Requantize(), step(Mul(), x, factor, kind=widened(out)))
    else:
        step(Mul(), x, factor)


def _sum_of_squares(
    op: Normalization, x: Value, peak: float, longest: float, step: Steps
) -> tuple[Value, float]:
    """For elements up to `peak` and rows up to `longest`, with the least length that it shows."""
    shape, size, kind = x.type.shape, op.row_size(x.type.shape), _up_to(longest**2)
    count, outer = x.type.size // size, shape[: op.axes[0]]
    if math.prod(outer) == count <= _MOST_PRODUCTS and size in _PRODUCT_SIZES:
        # Each row times itself is twice as quick, and stores no squares.
        rows = step(Reshape((count, 1, size)), x, kind=x.type)
        no_bias = coded_bias("", np.zeros(1), x.type, x.type, INT64)
        total = step(MatMul(FullyConnected(Activation.NONE, True)), rows, rows, no_bias, kind=kind)
        total = step(Reshape(outer + (1,) * (len(shape) - len(outer))), total, kind=kind)
        return total, math.sqrt(kind.scale)
    squares = step(Mul(), x, x, kind=_up_to(peak**2))
    lost = size * float(squares.type.scale) / 2  # if every square just rounds to 0
    return _by_row(Sum, op, squares, kind, step), math.sqrt(max(lost, float(kind.scale)))


def _by_row(
    reduction: type[Sum], op: Normalization, x: Value, kind: TensorType, step: Steps
) -> Value:
    """A row that is too long for one sum is reduced an axis at a time."""
    is_long = op.row_size(x.type.shape) > _MOST_TERMS
    for axis in op.axes[:-1] if is_long else ():
        partial = x.type if reduction is Mean else _up_to(_reach(x) * x.type.shape[axis])
        x = step(reduction((axis,), True), x, kind=partial)
    return step(reduction(op.axes[-1:] if is_long else op.axes, True), x, kind=kind)
