"""Expresses a normalization in operators that TFLite Micro has.

There are two integer forms. The short one is built on the int8 L2_NORMALIZATION, and the wide one
computes in int16. Both handle rows of any magnitude that the input's codes can hold, even if no
sample had such rows, because the scales inside them follow from the scale of the input.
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
_HEADROOM = 1.25  # headroom for data that goes beyond the samples
_MOST_TERMS = 2**16  # the most int16 codes that a 32-bit sum can take
_LEAST_PEAK = 256  # in codes; this keeps the multiplier of the squares below 1
# A matrix product sums the squares only for at most this many rows, of these sizes, since each row
# is one call of its kernel.
_MOST_PRODUCTS, _PRODUCT_SIZES = 128, range(32, 2**14)


def can_be_short(op: Normalization, x: TensorType, levels: Levels) -> bool:
    """Whether the short form, which is the fastest, is accurate enough for this normalization.

    It rounds its output coarsely, and subtracts the mean in int8.
    """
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
    """Expresses a normalization in float operators. Any other node is returned unchanged."""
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
    """Expresses a normalization in integer operators, or raises UnsupportedError.

    The tensors of `node` must have their integer types already.
    """
    op, (x,), step = node.op, node.inputs, Steps(node)
    assert isinstance(op, Normalization)
    # Drop an epsilon this small: rounding the input adds more than that to the length of a row.
    if op.epsilon <= float(x.type.scale) * math.sqrt(op.row_size(x.type.shape)) / 4:
        op = replace(op, guard=Guard.UNDER_ROOT, epsilon=0.0)
    require(op.guard is Guard.UNDER_ROOT, "its epsilon is large, and is not under the root")
    if op.short:
        _short_form(op, x, levels, step)
    else:
        _wide_form(op, x, node.outputs[0].type, levels, step)
    return step.composite()


def _int16_up_to(reach: float) -> TensorType:
    return with_step(INT16, reach / _TOP)


def _reach(x: Value) -> float:
    return float(x.type.scale) * _TOP


def _constant(numbers: Array | float, dtype: np.dtype[np.signedinteger]) -> Value:
    real = real_constant("", numbers)
    return coded_constant(real, spanning(Range.of(np.asarray(numbers)), dtype))


def _centred(x: TensorType, levels: Levels) -> TensorType:
    """Returns the coding for `x` minus its mean.

    It keeps the scale of `x` if the values fit, so that they are not rounded a second time.
    """
    needed = spanning(levels.span, x.dtype) if levels.span.reach else x
    return replace(
        needed,
        shape=x.shape,
        quantization=Quantization((max(needed.scale, x.scale),), (needed.zero_point,)),
    )


def _short_form(op: Normalization, x: Value, levels: Levels, step: Steps) -> None:
    """Builds the short form on L2_NORMALIZATION, which sums the squares in 32 bits.

    That operator has no epsilon, so each row is padded with one element of that value.
    """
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


def _wide_form(op: Normalization, x: Value, out: TensorType, levels: Levels, step: Steps) -> None:
    """Builds the wide form in int16, which holds the squares of 8-bit codes.

    The squares of int16 codes do not fit, so such an input is normalized twice: roughly, then
    finely.
    """
    if out.dtype == INT8:
        x = step(Requantize(), x, kind=widened(x.type))
    peak = max(_HEADROOM * levels.span.reach, _LEAST_PEAK * float(x.type.scale))
    if op.centres:
        x = step(Sub(), x, _by_row(Mean, op, x, x.type, step), kind=_centred(x.type, levels))
    root_size = math.sqrt(op.row_size(x.type.shape))
    total, least = _sum_of_squares(op, x, peak, peak * root_size, step)
    guard = _constant(op.epsilon**2, INT16) if op.epsilon else None
    if out.dtype == INT16:
        # The rough factor narrows the spread of the rows' lengths by up to 45 dB, and the second
        # division cancels its error. Rows then have a length of about 1 at most.
        rough = step(Rsqrt(), total, kind=_int16_up_to(1 / max(least, op.epsilon)))
        peak = _HEADROOM**2 * max(levels.sharpest, 1 / root_size)
        x = step(Mul(), x, rough, kind=_int16_up_to(peak))
        total, least = _sum_of_squares(op, x, peak, min(peak * root_size, 2), step)
        if guard:
            raised = step(Mul(), rough, _constant(op.epsilon, INT16), kind=_int16_up_to(1))
            guard = step(Mul(), raised, raised, kind=_int16_up_to(1))
    if guard:
        total = step(Add(), total, guard, kind=_int16_up_to(_reach(total) + _reach(guard)))
    factor = step(Rsqrt(), total, kind=_int16_up_to(1 / max(least, math.sqrt(total.type.scale))))
    if op.has_gain:
        gain = _constant(op.gain, INT16)
        factor = step(Mul(), factor, gain, kind=_int16_up_to(_reach(factor) * _reach(gain)))
    if out.dtype == INT8:
        step(Requantize(), step(Mul(), x, factor, kind=widened(out)))
    else:
        step(Mul(), x, factor)


def _sum_of_squares(
    op: Normalization, x: Value, peak: float, longest: float, step: Steps
) -> tuple[Value, float]:
    """Returns each row's sum of squares, and the smallest row length that this sum can resolve.

    The scales allow for elements up to `peak`, and row lengths up to `longest`.
    """
    shape, size, kind = x.type.shape, op.row_size(x.type.shape), _int16_up_to(longest**2)
    count, outer = x.type.size // size, shape[: op.axes[0]]
    if math.prod(outer) == count <= _MOST_PRODUCTS and size in _PRODUCT_SIZES:
        # A matrix product of each row with itself is twice as fast, and stores no squares.
        rows = step(Reshape((count, 1, size)), x, kind=x.type)
        no_bias = coded_bias("", np.zeros(1), x.type, x.type, INT64)
        total = step(MatMul(FullyConnected(Activation.NONE, True)), rows, rows, no_bias, kind=kind)
        total = step(Reshape(outer + (1,) * (len(shape) - len(outer))), total, kind=kind)
        return total, math.sqrt(kind.scale)
    squares = step(Mul(), x, x, kind=_int16_up_to(peak**2))
    lost = size * float(squares.type.scale) / 2  # if every square just rounds to 0
    return _by_row(Sum, op, squares, kind, step), math.sqrt(max(lost, float(kind.scale)))


def _by_row(
    reduction: type[Sum], op: Normalization, x: Value, kind: TensorType, step: Steps
) -> Value:
    """Sums or averages each row. A row too long for one 32-bit sum is reduced an axis at a time."""
    is_long = op.row_size(x.type.shape) > _MOST_TERMS
    for axis in op.axes[:-1] if is_long else ():
        partial = x.type if reduction is Mean else _int16_up_to(_reach(x) * x.type.shape[axis])
        x = step(reduction((axis,), True), x, kind=partial)
    return step(reduction(op.axes[-1:] if is_long else op.axes, True), x, kind=kind)
