"""Checks and helpers that several operator families share."""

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

# A larger left shift would push every bit out of a 32-bit accumulator, which is undefined in C++.
_LARGEST_SHIFT = 30
_LARGEST_PADDED_IMAGE = 2**28
_FLOAT_ERROR = 2**-16


def require_type(tensor: TensorType, role: str, *dtypes: np.dtype[Any]) -> None:
    """Requires one of `dtypes` and, for integers, a single valid scale and zero point.

    Only weights may have a scale for each channel, so they are checked elsewhere.
    """
    # Naming a dtype is slow, so the message is built only on failure.
    if tensor.packed_bits or tensor.dtype not in dtypes:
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


def require_one_type(x: TensorType, out: TensorType, *dtypes: np.dtype[Any]) -> None:
    require_type(x, "input", *dtypes)
    require_type(out, "output", x.dtype)


def limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """Returns the type's lowest and highest value, which are infinite for floats."""
    if dtype == BOOL:
        return False, True
    if dtype == FLOAT32:
        return np.float32(-np.inf), np.float32(np.inf)
    info = np.iinfo(dtype)
    return info.min, info.max


def farthest_step(x: TensorType) -> int:
    """Returns the greatest distance that a code can have from the zero point."""
    return max(abs(code - x.zero_point) for code in map(int, limits(x.dtype)))


def tolerated_steps(out: TensorType) -> float:
    """Returns how many steps an approximation of TFLite's may be off before we replace it."""
    return 128 if out.dtype == INT16 else 1  # 128 is half of an 8-bit step


def require_scaled(tensor: TensorType, role: str) -> None:
    require(tensor.scale > 0, f"the {role} has no scale, or a scale of 0")


def output_requant(ratio: Any, out: TensorType, activation: Activation) -> Requant:
    """Returns the requantization that multiplies by `ratio` and gives codes of type `out`."""
    require(
        (largest := np.max(ratio)) < 2**_LARGEST_SHIFT - 1,
        f"the scales give a multiplier of {largest:.3g}; it must be below 2^{_LARGEST_SHIFT}",
    )
    bounds = activation.bounds(out.scale, out.zero_point, out.dtype)
    return Requant.from_ratio(ratio, out.zero_point, bounds)


def require_multiplier(ratio: Any, largest_sum: Any) -> None:
    """Refuses a ratio that is too small for a multiplier, if treating it as 0 loses the result.

    That can only happen with an accumulator of more than 32 bits.
    """
    require(
        ratio >= LEAST_RATIO or ratio * largest_sum < 1,
        f"the scales give a multiplier of {ratio:.3g}, and one below 2^-32 would lose the result; "
        "quantize the model again with representative data",
    )


def windowed_shape(x: TensorType, window: Window, channels: int) -> Shape:
    """Returns the NHWC shape that results from sliding `window` over `x`."""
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
    """Returns the usual `Op.slack`: a small fraction of the largest element, or 0 for integers."""
    if result.dtype.kind != "f":
        return 0.0
    return _FLOAT_ERROR * float(np.max(np.abs(result), where=np.isfinite(result), initial=1e-30))


def with_activation(description: str, activation: Activation) -> str:
    if activation is Activation.NONE:
        return description
    return f"{description} + {activation.name}".strip()
