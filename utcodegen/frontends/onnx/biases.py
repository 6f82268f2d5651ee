"""Converts a layer's bias, which the file may give as any real number, to integers.

A kernel can only add a whole number of accumulator steps, where one step is the input scale times
the weight scale. In a network of few bits, such a step is a noticeable part of an output step, so
rounding the bias would change output codes. Two techniques keep the bias's fraction at no cost to
the kernels.

A gain multiplies a channel's weights by a whole number and divides their scale by it, which makes
the step finer. For example, a bias of 2.5 steps is exactly 5 steps after a gain of 2. Weights of
few bits leave much room for this in a byte.

A surplus adds a few hundred output steps to the bias, which are subtracted again together with the
zero point. A tiny change of the multiplier then shifts all results by the missing fraction, and
hardly changes the slope.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from utcodegen.fixed import INT32_MAX, Integers
from utcodegen.frontends.onnx.coded_weights import OFF_GRID
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    INT32,
    INT64,
    Array,
    Quantization,
    TensorType,
    UnsupportedError,
    Value,
    require,
)
from utcodegen.ops.weighted.base import Weighted, accumulator_range

_LARGEST_BIAS = 2**40
_LARGEST_GAINED_BIAS = 2**29  # leaves room for the products in a 32-bit accumulator
_LARGEST_GAIN = 256
_FARTHEST_ZERO_POINT = 254  # the most that the tuned kernels can add, even or odd
# The error allowed in the bias, in output steps. A layer that exceeds it gets wider weights, and so
# slower kernels.
_MEAN_ERROR, _WORST_ERROR = 2**-6, 2**-2

_Layer = tuple[Weighted, Value, Value]  # the operator, its weights and its bias


def with_coded_bias(
    op: Weighted, x: TensorType, weights: Value, bias: Value, out: TensorType
) -> _Layer:
    """Returns the operator, the weights and an integer bias that stand for the real `bias`.

    If the bias is already a whole number of accumulator steps, only the bias changes.
    """
    assert weights.data is not None and bias.data is not None
    steps = bias.data / (float(x.scale) * weights.type.scales.astype(np.float64))
    if not _fraction(steps).any():
        filters = op.filters(weights.data) - weights.type.zero_point
        return op, weights, coded_bias(op, x, weights.type, filters, np.rint(steps), out)
    widths = dict.fromkeys((weights.type.dtype, INT16))
    for dtype, surplus in product(widths, _surpluses(out)):
        with suppress(UnsupportedError):
            return _refined(replace(op, bias_surplus=surplus), x, weights, steps, out, dtype)
    raise UnsupportedError("no integer layer holds the bias finely enough")


def coded_bias(
    op: Weighted,
    x: TensorType,
    weights: TensorType,
    filters: Integers,
    steps: Array,
    out: TensorType,
) -> Value:
    """Returns the whole numbers `steps` as a bias, in int64 if the accumulators outgrow int32."""
    require((np.abs(steps) < _LARGEST_BIAS).all(), "the bias is too large")
    sums = np.stack(accumulator_range(filters, steps.astype(INT64), x.zero_point, x.dtype))
    kind = TensorType(INT32 if np.abs(sums).max() <= INT32_MAX else INT64, steps.shape)
    require(op.requant((x, weights, kind), (out,)).fits_32_bits(sums).all(), "a sum could wrap")
    return Value("bias", kind, steps.astype(kind.dtype))


def _fraction(steps: Array) -> Array:
    """Returns the distance to the nearest whole number, or 0 if float32 rounding explains it."""
    distance = np.abs(steps - np.rint(steps))
    return np.where(distance <= OFF_GRID * np.abs(steps), 0, distance)


def _surpluses(out: TensorType) -> tuple[int, ...]:
    """Returns the surpluses to try, in output steps and with the best first.

    A surplus must lie well outside the range of the output codes. It must also be even, so that
    ties still round to the same even neighbour.
    """
    if out.dtype != INT8:
        return (0,)
    farthest = _FARTHEST_ZERO_POINT + out.zero_point % 2
    return out.zero_point + (farthest if out.zero_point > 0 else -farthest), 0


def _refined(
    op: Weighted, x: TensorType, weights: Value, steps: Array, out: TensorType, dtype: np.dtype[Any]
) -> _Layer:
    """Applies the best gains and the operator's surplus, with weights that fit in `dtype`.

    Raises UnsupportedError if the error that remains in the bias is too large.
    """
    assert weights.data is not None
    filters = op.filters(weights.data) - weights.type.zero_point
    ratios = op.ratio(x, weights.type, out)
    wanted = steps + op.bias_surplus / ratios
    # The tuned kernels need weights with a zero point of 0, so another zero point is kept only if
    # the weights do not fit without it.
    codes = np.iinfo(dtype)
    fits = codes.min <= filters.min() and filters.max() <= codes.max
    zero_point = 0 if fits else weights.type.zero_point
    gains = _best_gains(filters, wanted, codes.min - zero_point, codes.max - zero_point)
    whole = np.rint(wanted * gains)
    scales = weights.type.scales.astype(np.float64) / gains
    errors = np.abs(whole / gains - wanted) * ratios
    if op.bias_surplus:
        # A real result of 0 becomes exact, and the error grows with the distance from 0.
        require((errors < 1).all(), "the step is too coarse")
        scales *= op.bias_surplus / ((whole / gains - steps) * ratios)
        errors *= (abs(out.zero_point) + 128) / abs(op.bias_surplus)
    require(errors.mean() <= _MEAN_ERROR and errors.max() <= _WORST_ERROR, "the step is too coarse")
    gained = _gained(op, weights, gains, scales, dtype, zero_point)
    bias = coded_bias(op, x, gained.type, filters * gains[:, None], whole, out)
    op.infer((x, gained.type, bias.type), (out,))
    return op, gained, bias


def _best_gains(filters: Integers, steps: Array, low: int, high: int) -> Integers:
    """Returns each channel's gain: the one that leaves the least rounding error in `steps`."""
    gains = np.arange(1, _LARGEST_GAIN + 1)[:, None]
    fits = (gains * filters.min(axis=1) >= low) & (gains * filters.max(axis=1) <= high)
    fits &= gains * np.abs(steps) <= _LARGEST_GAINED_BIAS
    errors = np.where(fits, _fraction(gains * steps) / gains, np.inf)
    return np.asarray(errors.argmin(axis=0) + 1)


def _gained(
    op: Weighted,
    weights: Value,
    gains: Integers,
    scales: Array,
    dtype: np.dtype[Any],
    zero_point: int,
) -> Value:
    """Returns the weights multiplied by their gains, with the new `scales`.

    They take `dtype` and `zero_point`, unless every gain is 1 and the codes can stay as they are.
    """
    assert weights.data is not None
    kind, data = weights.type, weights.data
    if gains.max() > 1:
        factors = gains.reshape(-1, *[1] * (op.weights_rank - 1 - op.channel_axis))
        data = ((data.astype(INT64) - kind.zero_point) * factors + zero_point).astype(dtype)
        kind = replace(kind, dtype=dtype, packed_bits=None)
    else:
        zero_point = kind.zero_point
    zero_points = (zero_point,) * len(gains)
    coding = Quantization(tuple(scales.astype(FLOAT32)), zero_points, op.channel_axis)
    return Value(weights.name, replace(kind, quantization=coding), data)
