"""What a code means: its scale and zero point, and which elements share them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from utcodegen.quant._arguments import (
    Array,
    DType,
    as_dtype,
    axis_of,
    bits,
    count,
    finite,
    integer_limits,
    integers,
    is_float,
    is_integer,
    numbers,
    require,
)
from utcodegen.quant._conventions import Convention, check_convention


@dataclass(frozen=True, eq=False, init=False)
class Params:
    """Quantization parameters: `real = (code - zero_point) * scale`, for codes of type `dtype`.

    A single scale serves the whole tensor. A vector of scales has one for each index along `axis`.
    With a `block_size`, the scales have the tensor's shape, except that along `axis` there is one
    for each block. `bounds` are the lowest and the highest integer code, by default those of the
    type. `convention` names the inference engine whose rounding to follow.

    Scales become float32 unless they are float16 or bfloat16. Zero points become int64, or float32
    for float codes. Both are read-only arrays of the same shape.
    """

    scale: Array
    zero_point: Array
    dtype: DType
    axis: int | None
    block_size: int
    bounds: tuple[int, int] | None
    convention: Convention

    def __init__(
        self,
        scale: ArrayLike,
        zero_point: ArrayLike,
        dtype: DTypeLike,
        *,
        axis: int | None = None,
        block_size: int = 0,
        bounds: tuple[int, int] | None = None,
        convention: Convention = "tflite",
    ) -> None:
        check_convention(convention)
        code, scales = code_type(dtype), _scales(scale, convention)
        zeros = zero_points(zero_point, code)
        require(is_integer(code) or bounds is None, f"bounds are for integer codes, not {code}")
        require(
            zeros.size == 1 or zeros.shape == scales.shape,
            f"the zero points have shape {zeros.shape}; give one, or the scales' {scales.shape}",
        )
        is_blocked = count(block_size, "block_size", 0) > 0
        if scales.size != 1:
            require(axis is not None, "several scales need an axis")
            require(is_blocked or scales.ndim == 1, "scales of several axes need a block_size")
        vars(self).update(
            scale=np.broadcast_to(scales, scales.shape),
            zero_point=np.broadcast_to(zeros.squeeze() if zeros.size == 1 else zeros, scales.shape),
            dtype=code,
            axis=axis,
            block_size=block_size,
            bounds=code_bounds(code, bounds) if is_integer(code) else None,
            convention=convention,
        )


def code_type(dtype: DTypeLike) -> DType:
    code = as_dtype(dtype)
    is_small_float = is_float(code) and bits(code) <= 8 and code.name != "float8_e8m0fnu"
    require(
        is_small_float or (is_integer(code) and bits(code) <= 32),
        f"codes cannot be {code}; use integers of up to 32 bits or signed floats of up to 8",
    )
    return code


def zero_points(given: ArrayLike, dtype: DType) -> Array:
    if is_integer(dtype):
        return integers(given, f"a zero point of {dtype}", integer_limits(dtype))
    return finite(given, "a zero point").astype(np.float32)


def code_bounds(dtype: DType, bounds: tuple[int, int] | None) -> tuple[int, int]:
    if bounds is None:
        return integer_limits(dtype)
    pair = integers(bounds, f"the bounds of {dtype}", integer_limits(dtype))
    require(pair.shape == (2,) and pair[0] <= pair[1], f"bounds must be (low, high), not {bounds}")
    return int(pair[0]), int(pair[1])


def _scales(scale: ArrayLike, convention: Convention) -> Array:
    given = numbers(scale, "a scale")
    is_half = is_float(given.dtype) and bits(given.dtype) == 16
    scales = finite(given, "a scale").astype(given.dtype if is_half else np.float32)
    # ONNX's blocked weights carry a sign in the scale, and 0 for a block of zeros.
    require(convention == "onnx" or (scales > 0).all(), "a scale must be above 0 as a float32")
    return scales


def spread(values: Array, shape: tuple[int, ...], axis: int | None, block_size: int = 0) -> Array:
    """Reshapes per-tensor, per-channel or per-block parameters to broadcast to `shape`."""
    if values.size == 1 and not (block_size and values.ndim == len(shape)):
        return values.reshape(())
    axis = axis_of(axis, shape)
    length = shape[axis]
    if block_size:
        wanted = (*shape[:axis], -(-length // block_size), *shape[axis + 1 :])
    else:
        wanted = (length,)
    blocks = f" in blocks of {block_size}" if block_size else ""
    require(
        values.shape == wanted,
        f"axis {axis} of shape {shape}{blocks} needs parameters of shape {wanted}, "
        f"not {values.shape}",
    )
    if block_size:
        return values.take(np.arange(length) // block_size, axis)
    return values.reshape(length, *[1] * (len(shape) - axis - 1))
