"""Recovers the integer codes of constants that the importer has dequantized."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    Array,
    Quantization,
    TensorType,
    Value,
)

OFF_GRID = 2**-20  # the relative error that a few roundings to float32 can explain


def _steps_and_scales(
    real: Value, grid: Array | None, axis: int | None, nearest: Callable[[Array], Array]
) -> tuple[Array, Array] | None:
    """Splits a constant into steps and one scale for each index along `axis`.

    `nearest` rounds to the steps that can be stored. Returns None unless the split is exact.
    """
    if real.data is None or grid is None or not real.type.size:
        return None
    others = tuple(other for other in range(grid.ndim) if other != axis)
    scales = np.where(real.data != 0, grid, 0).max(axis=others, keepdims=True)
    scales = np.where(scales > 0, scales, grid.max(axis=others, keepdims=True))
    scales = np.where(scales > 0, scales, scales.max() or 1)
    steps = nearest(real.data / scales)
    is_exact = np.isfinite(steps).all() and np.allclose(real.data / scales, steps, OFF_GRID, 0)
    return (steps, scales.ravel().astype(FLOAT32)) if is_exact else None


def narrowed(real: Value, grid: Array | None, axis: int) -> tuple[Value, Value] | None:
    """Splits float weights into values that fit one or two bytes each, and their scales."""
    unscaled = _steps_and_scales(
        real, grid, axis, lambda steps: steps.astype(np.float16).astype(FLOAT32)
    )
    if unscaled is None:
        return None
    steps, scales = unscaled
    codes = coded(real, grid, axis, (8,))
    weights = codes if codes and not codes.type.zero_point else replace(real, data=steps)
    return weights, Value(real.name, TensorType(FLOAT32, scales.shape), scales)


def coded(
    real: Value, grid: Array | None, axis: int | None, widths: tuple[int, ...]
) -> Value | None:
    """Returns a constant as integer codes, or None if no codes hold it exactly.

    The codes have the first of `widths` bits that is enough, and a scale for each index along
    `axis`.
    """
    unscaled = _steps_and_scales(real, grid, axis, np.rint)
    if unscaled is None:
        return None
    steps, scales = unscaled
    least, greatest = int(steps.min(initial=0)), int(steps.max(initial=0))
    for bits in widths:
        top = 2 ** (bits - 1)
        if greatest - least < 2 * top:
            zero_point = min(top - 1 - greatest, max(-top - least, 0))
            kept = tuple(scales if np.ptp(scales) else scales[:1])
            coding = Quantization(kept, (zero_point,) * len(kept), axis or 0)
            dtype, packed_bits = INT8 if bits <= 8 else INT16, bits if bits < 8 else None
            kind = TensorType(dtype, real.type.shape, coding, packed_bits)
            return Value(real.name, kind, np.asarray(steps + zero_point).astype(dtype))
    return None
