"""The size of a convolution's output."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from utcodegen.fixed import INT32_MAX
from utcodegen.quant._arguments import Array, integers, require


def conv_output_shape(
    size: Sequence[int],
    kernel: int | Sequence[int],
    *,
    stride: int | Sequence[int] = 1,
    padding: Literal["same", "valid"] | int | Sequence[int] | Sequence[tuple[int, int]] = "valid",
    dilation: int | Sequence[int] = 1,
) -> tuple[int, ...]:
    """Returns the spatial shape of a convolution's or a pool's output, for an input of `size`.

    Each setting is one number, or one for each axis. A number of `padding` pads both ends of an
    axis, and a pair is (before, after). "same" pads enough to give `ceil(size / stride)` outputs.
    """
    lengths = integers(size, "a size", (1, INT32_MAX))
    require(lengths.ndim == 1, "size must list the spatial axes, such as (height, width)")
    step = _per_axis(stride, "stride", lengths)
    extent = (_per_axis(kernel, "kernel", lengths) - 1) * _per_axis(
        dilation, "dilation", lengths
    ) + 1
    if isinstance(padding, str):
        require(padding in ("same", "valid"), f"padding is 'same', 'valid' or numbers: {padding!r}")
        margin = extent - 1 if padding == "same" else 0
    else:
        ends = integers(padding, "padding", (0, INT32_MAX))
        is_pairs = ends.shape == (lengths.size, 2)
        margin = ends.sum(axis=1) if is_pairs else 2 * _per_axis(ends, "padding", lengths, least=0)
    padded = lengths + margin
    require(
        (extent <= padded).all(),
        f"the kernel spans {extent.tolist()}, more than the padded input's {padded.tolist()}",
    )
    return tuple(((padded - extent) // step + 1).tolist())


def _per_axis(setting: ArrayLike, what: str, lengths: Array, least: int = 1) -> Array:
    values = integers(setting, what, (least, INT32_MAX))
    require(values.shape in ((), lengths.shape), f"{what} must be one number, or {lengths.size}")
    return np.broadcast_to(values, lengths.shape)
