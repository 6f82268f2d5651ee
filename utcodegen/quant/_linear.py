"""Converts real numbers to codes and back."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from utcodegen.quant._arguments import (
    Array,
    DType,
    as_dtype,
    bits,
    integer_limits,
    integers,
    is_float,
    is_integer,
    largest_float,
    numbers,
    require,
)
from utcodegen.quant._casting import cast
from utcodegen.quant._conventions import PYTORCH, nearest
from utcodegen.quant._params import Params, spread


def quantize(
    values: ArrayLike, params: Params, *, saturate: bool = True, precision: DTypeLike | None = None
) -> Array:
    """Returns the nearest code for each real value. With "onnx" params, this is QuantizeLinear.

    Integer codes always saturate, and NaN gives the zero point. `saturate` applies only to float8
    codes, as in `cast`. The division by the scale is done in the type `precision`, which is by
    default the scale's type.
    """
    unclamped = _unclamped(values, params, precision)
    if params.bounds is None:
        return cast(unclamped, params.dtype, saturate=saturate)
    return np.asarray(unclamped.clip(*params.bounds)).astype(np.int64).astype(params.dtype)


def dequantize(codes: ArrayLike, params: Params, *, dtype: DTypeLike | None = None) -> Array:
    """Returns the real values that the codes stand for, as ONNX's DequantizeLinear does.

    The result has the type `dtype`, which is by default the scale's type.
    """
    real = _real_type(dtype, params, "dtype")
    given = numbers(codes, "the codes")
    if is_integer(params.dtype):
        given = integers(given, f"a code of {params.dtype}", integer_limits(params.dtype))
    scale, zero_point = _per_element(params, given.shape)
    wide = np.float64 if bits(real) > 32 else np.float32
    with np.errstate(over="ignore", invalid="ignore"):
        return cast((given.astype(np.float64) - zero_point).astype(wide) * scale.astype(wide), real)


def fake_quantize(values: ArrayLike, params: Params) -> Array:
    """Quantizes the values and dequantizes them again. The result has the scale's type."""
    return dequantize(quantize(values, params), params)


def fake_quantize_gradient(values: ArrayLike, params: Params, upstream: ArrayLike = 1.0) -> Array:
    """Returns the straight-through gradient of `fake_quantize`.

    That is `upstream` where a value's code is within bounds, and 0 where it is clamped.
    """
    unclamped, gradient = _unclamped(values, params, None), numbers(upstream, "upstream")
    require(
        gradient.shape in ((), unclamped.shape),
        f"upstream has shape {gradient.shape}, but the values have {unclamped.shape}",
    )
    low, high = params.bounds or (-largest_float(params.dtype), largest_float(params.dtype))
    passes = (low <= unclamped) & (unclamped <= high)
    return cast(np.where(passes, gradient, 0), params.scale.dtype)


def _unclamped(values: ArrayLike, params: Params, precision: DTypeLike | None) -> Array:
    """Returns the codes as float64, before clamping. Only integer codes are rounded."""
    real = _real_type(precision, params, "precision")
    x = cast(numbers(values, "the values"), real)
    scale, zero_point = _per_element(params, x.shape)
    scale = cast(scale, real)
    require(scale.all(), f"cannot quantize with a scale that is 0 as a {real}")
    with np.errstate(over="ignore", invalid="ignore"):
        steps = x * np.reciprocal(scale) if params.convention in PYTORCH else x / scale
    steps = np.asarray(steps, np.float64)
    if is_integer(params.dtype):
        steps = nearest(np.nan_to_num(steps), params.convention)
    return np.asarray(steps + zero_point)


def _real_type(dtype: DTypeLike | None, params: Params, what: str) -> DType:
    require(isinstance(params, Params), f"params must be a Params, not {type(params).__name__}")
    real = params.scale.dtype if dtype is None else as_dtype(dtype)
    require(is_float(real) and bits(real) >= 16, f"{what} must be a float of 16 bits or more")
    return real


def _per_element(params: Params, shape: tuple[int, ...]) -> tuple[Array, Array]:
    return (
        spread(params.scale, shape, params.axis, params.block_size),
        spread(params.zero_point, shape, params.axis, params.block_size),
    )
