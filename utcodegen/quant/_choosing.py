"""Chooses scales and zero points that cover some data."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from utcodegen.quant._arguments import (
    Array,
    axis_of,
    count,
    finite,
    integer_limits,
    is_float,
    largest_float,
    require,
)
from utcodegen.quant._conventions import PYTORCH, REDUCED, Convention, nearest
from utcodegen.quant._params import Params, code_type

_FLOAT32 = np.finfo(np.float32)


def choose_params(
    data: ArrayLike,
    dtype: DTypeLike = "int8",
    *,
    symmetric: bool = False,
    axis: int | None = None,
    block_size: int = 0,
    reduce_range: bool | None = None,
    convention: Convention = "tflite",
) -> Params:
    """Returns the `Params` whose codes cover the range of `data` and represent 0 exactly.

    If you know the range already, pass `[low, high]` as the data. With `axis`, each channel along
    it gets its own scale, or each block of `block_size` elements does. `symmetric` puts 0 at the
    middle code, as float codes always do. `reduce_range` leaves one bit unused; by default the
    conventions "fbgemm" and "x86" do so for uint8, the type of their activations.

    Data that is empty or all 0 gets the scale 1, except that PyTorch's conventions give zeros their
    smallest scale, 2**-23.
    """
    code, real = code_type(dtype), finite(data, "the data")
    low, high = _extremes(real, axis, count(block_size, "block_size", 0))
    if reduce_range is None:
        reduce_range = convention in REDUCED and code == np.uint8
    bounds = None
    if is_float(code):
        require(not reduce_range, f"reduce_range is for integer codes, not for {code}")
        scale, zero_point = _valid_scale(np.maximum(-low, high) / largest_float(code)), np.array(0)
    else:
        first, last = (limit >> bool(reduce_range) for limit in integer_limits(code))
        if symmetric and convention not in PYTORCH:
            first += 1  # as many codes below the middle as above it
        require(first < last, f"too few codes of {code} are left; use a wider type or range")
        bounds = first, last
        if convention not in PYTORCH:
            scale, zero_point = _from_range(low, high, bounds, symmetric, convention)
        elif real.size:
            scale, zero_point = _from_range_as_pytorch(low, high, bounds, symmetric)
        else:
            scale, zero_point = np.ones_like(low), np.array(0)
    return Params(
        scale,
        zero_point,
        code,
        axis=axis,
        block_size=block_size,
        bounds=bounds,
        convention=convention,
    )


def _extremes(real: Array, axis: int | None, block_size: int) -> tuple[Array, Array]:
    """Returns the minimum and maximum of each group that shares a scale, widened to include 0."""
    others = None
    if axis is not None:
        axis = axis_of(axis, real.shape)
        if block_size:
            starts = np.arange(0, real.shape[axis], block_size)
            low, high = (pick.reduceat(real, starts, axis) for pick in (np.minimum, np.maximum))
            return low.clip(max=0), high.clip(min=0)
        others = tuple(other for other in range(real.ndim) if other != axis)
    require(not block_size, "block_size needs an axis")
    return np.asarray(real.min(others, initial=0)), np.asarray(real.max(others, initial=0))


def _valid_scale(scale: Array) -> Array:
    """Replaces a scale of 0 by 1, and raises a subnormal one, which some processors treat as 0."""
    return np.where(scale > 0, np.maximum(scale, _FLOAT32.tiny), 1.0)


def _middle(bounds: tuple[int, int]) -> Array:
    return np.array((sum(bounds) + 1) // 2)


def _from_range(
    low: Array, high: Array, bounds: tuple[int, int], symmetric: bool, convention: Convention
) -> tuple[Array, Array]:
    first, last = bounds
    if symmetric:
        return _valid_scale(2 * np.maximum(-low, high) / (last - first)), _middle(bounds)
    scale = _valid_scale((high - low) / (last - first))
    return scale, np.where(low == high, 0, nearest(first - low / scale, convention))


def _from_range_as_pytorch(
    low: Array, high: Array, bounds: tuple[int, int], symmetric: bool
) -> tuple[Array, Array]:
    """Returns the scale and zero point as PyTorch's min/max observers compute them, in float32."""
    (first, last), low, high = bounds, low.astype(np.float32), high.astype(np.float32)
    if symmetric:
        return (np.maximum(-low, high) / ((last - first) / 2)).clip(_FLOAT32.eps), _middle(bounds)
    with np.errstate(over="ignore"):
        scale = ((high - low) / (last - first)).clip(_FLOAT32.eps)
    return scale, (first - np.rint(low / scale).astype(np.int64)).clip(first, last)
