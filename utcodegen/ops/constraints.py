"""Conditions that several operator families share."""

from typing import Any

import numpy as np

from utcodegen.fixed import LEAST_RATIO, Activation, Requant
from utcodegen.ir import (
    BOOL,
    FLOAT32,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    Array,
    Shape,
    TensorType,
    UnsupportedError,
    Window,
    require,
)
from utcodegen.support.text import shape_text

CODES = INT8, UINT8, INT16
NUMBERS = *CODES, INT32, INT64, FLOAT32

# Beyond this the left shift alone empties a 32-bit accumulator, which C++ leaves undefined.
_LARGEST_SHIFT = 30
_LARGEST_PADDED_IMAGE = 2**28
_FLOAT_ERROR = 2**-16


def require_type(tensor: TensorType, role: str, *dtypes: np.dtype[Any]) -> None:
    """Also checks the single scale and zero point that every tensor but a filter has."""
    if tensor.packed_bits or tensor.dtype not in dtypes:  # naming a dtype is slow
        names = " or ".join(dtype.name for dtype in dtypes)
        raise UnsupportedError(f"the {role} is {tensor.element_name}; only {names} works")
    if tensor.dtype.kind in "fb":
        return
    require(len(tensor.scales) == 1, f"the {role} has a scale per channel; it must have one")
    require_valid_scales(tensor, role)
    lowest, highest = limits(tensor.dtype)
    if not lowest <= (zero := tensor.zero_point) <= highest:
        raise UnsupportedError(f"the {role} has zero point {zero}, outside {tensor.dtype.name}")


def require_valid_scales(tensor: TensorType, role: str) -> None:
    scales = tensor.scales
    require(
        np.isfinite(scales).all() and (scales >= 0).all(),
        f"the {role} has a scale that is negative or not finite",
    )


def require_int8(x: TensorType, out: TensorType) -> None:
    require_type(x, "input", INT8)
    require_type(out, "output", INT8)


def require_one_type(x: TensorType, out: TensorType, *dtypes: np.dtype[Any]) -> None:
    require_type(x, "input", *dtypes)
    require_type(out, "output", x.dtype)


def limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The lowest and the highest value, from which a maximum and a minimum start."""
    if dtype == BOOL:
        return False, True
    if dtype == FLOAT32:
        return np.float32(-np.inf), np.float32(np.inf)
    info = np.iinfo(dtype)
    return info.min, info.max


def farthest_step(x: TensorType) -> int:
    """The greatest distance of a code from the zero point."""
    return max(abs(code - x.zero_point) for code in map(int, limits(x.dtype)))


def tolerated_steps(out: TensorType) -> float:
    """How far one of TFLite's approximations may be from the true code and still be kept."""
    return 128 if out.dtype == INT16 else 1  # for int16, half a step of 8 bits


def require_scaled(tensor: TensorType, role: str) -> None:
    require(tensor.scale > 0, f"the {role} has no scale, or a scale of 0")


def output_requant(ratio: Any, out: TensorType, activation: Activation) -> Requant:
    """The requantization that multiplies by `ratio` and ends in `out`."""
    require(
        (largest := np.max(ratio)) < 2**_LARGEST_SHIFT - 1,
        f"the scales give a multiplier of {largest:.3g}; it must be below 2^{_LARGEST_SHIFT}",
    )
    bounds = activation.bounds(out.scale, out.zero_point, out.dtype)
    return Requant.from_ratio(ratio, out.zero_point, bounds)


def require_multiplier(ratio: Any, largest_sum: Any) -> None:
    """A ratio too small for a multiplier counts as 0, which is right only for sums of 32 bits."""
    require(
        ratio >= LEAST_RATIO or ratio * largest_sum < 1,
        f"the scales give a multiplier of {ratio:.3g}, and one below 2^-32 would lose the result; "
        "quantize the model again with representative data",
    )


def windowed_shape(x: TensorType, window: Window, channels: int) -> Shape:
    """The NHWC shape that results from sliding `window` over `x`."""
    batch, height, width, depth = x.shape
    size = window.output_size(height, width)
    require(min(size) > 0, f"a {window.describe()} window does not fit a {height}x{width} input")
    padded = (height + window.vertical.extent) * (width + window.horizontal.extent)
    require(
        batch * padded * depth <= _LARGEST_PADDED_IMAGE,
        f"a {window.describe()} window is too large for a {shape_text(x.shape)} input",
    )
    return (batch, *size, channels)


def float_slack(result: Array) -> float:
    """The usual `Op.slack`: rounding errors, relative to the largest element. 0 for integers."""
    if result.dtype.kind != "f":
        return 0.0
    return _FLOAT_ERROR * float(np.max(np.abs(result), where=np.isfinite(result), initial=1e-30))


def with_activation(description: str, activation: Activation) -> str:
    if activation is Activation.NONE:
        return description
    return f"{description} + {activation.name}".strip()
