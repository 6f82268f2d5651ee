"""The bias of an integer layer, which the file may give as any real number.

A kernel adds a whole number of accumulator steps. If a step is a noticeable part of an output step,
as it is in a network of few bits, rounding the bias changes codes. Two things keep its fraction,
and the kernels do no more work for either:

- A gain. A channel's weights are multiplied by a whole number and its scale is divided by it, so
  the step is finer. Weights of few bits have much room for this in a byte.
- A surplus. The bias gains a few hundred output steps, which come off again with the zero point.
  A tiny change of the multiplier then moves all results by the fraction that is missing, and hardly
  changes the slope.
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
_LARGEST_GAINED_BIAS = 2**29  # which leaves room for the products in 32 bits
_LARGEST_GAIN = 256
_FARTHEST_ZERO_POINT = 254  # that the tuned kernels can add, whatever its parity has to be
# In output steps. With more error than this, the layer takes wider weights and slower kernels.
_MEAN_ERROR, _WORST_ERROR = 2**-6, 2**-2

_Layer = tuple[Weighted, Value, Value]  # with its weights and its bias


def with_coded_bias(
    op: Weighted, x: TensorType, weights: Value, bias: Value, out: TensorType
) -> _Layer:
    """The layer with its real `bias` in integers. If that is on the step, nothing else changes."""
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
    """Those whole `steps`, in a type as wide as the sums of those `filters` need."""
    require((np.abs(steps) < _LARGEST_BIAS).all(), "the bias is too large")
    sums = np.stack(accumulator_range(filters, steps.astype(INT64), x.zero_point, x.dtype))
    kind = TensorType(INT32 if np.abs(sums).max() <= INT32_MAX else INT64, steps.shape)
    require(op.requant((x, weights, kind), (out,)).is_monotonic(sums).all(), "a sum could wrap")
    return Value("bias", kind, steps.astype(kind.dtype))


def _fraction(steps: Array) -> Array:
    """The distance to a whole number, or 0 if rounding to float32 explains it."""
    distance = np.abs(steps - np.rint(steps))
    return np.where(distance <= OFF_GRID * np.abs(steps), 0, distance)


def _surpluses(out: TensorType) -> tuple[int, ...]:
    """The best first. It must be well beyond the codes, and even so that halves round as before."""
    if out.dtype != INT8:
        return (0,)
    farthest = _FARTHEST_ZERO_POINT + out.zero_point % 2
    return out.zero_point + (farthest if out.zero_point > 0 else -farthest), 0


def _refined(
    op: Weighted, x: TensorType, weights: Value, steps: Array, out: TensorType, dtype: np.dtype[Any]
) -> _Layer:
    """With weights of that `dtype`, or UnsupportedError if they leave too large an error."""
    assert weights.data is not None
    filters = op.filters(weights.data) - weights.type.zero_point
    ratios = op.ratio(x, weights.type, out)
    wanted = steps + op.bias_surplus / ratios
    # The tuned kernels want no zero point, so one stays only if the weights need it to fit.
    codes = np.iinfo(dtype)
    fits = codes.min <= filters.min() and filters.max() <= codes.max
    zero_point = 0 if fits else weights.type.zero_point
    gains = _best_gains(filters, wanted, codes.min - zero_point, codes.max - zero_point)
    whole = np.rint(wanted * gains)
    scales = weights.type.scales.astype(np.float64) / gains
    errors = np.abs(whole / gains - wanted) * ratios
    if op.bias_surplus:
        # A real result of 0 is now exact, and the error grows with the distance from there.
        require((errors < 1).all(), "the step is too coarse")
        scales *= op.bias_surplus / ((whole / gains - steps) * ratios)
        errors *= (abs(out.zero_point) + 128) / abs(op.bias_surplus)
    require(errors.mean() <= _MEAN_ERROR and errors.max() <= _WORST_ERROR, "the step is too coarse")
    gained = _gained(op, weights, gains, scales, dtype, zero_point)
    bias = coded_bias(op, x, gained.type, filters * gains[:, None], whole, out)
    op.infer((x, gained.type, bias.type), (out,))
    return op, gained, bias


def _best_gains(filters: Integers, steps: Array, low: int, high: int) -> Integers:
    """For each channel, the gain that brings `steps` nearest to a whole number."""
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
    """In `dtype` and with that zero point, unless no channel has a gain."""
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
