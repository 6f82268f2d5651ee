"""Packs arrays as ONNX and TFLite store them: little-endian, with no gaps between elements."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from utcodegen.quant._arguments import Array, as_dtype, bits, integers, numbers, require


def pack(codes: ArrayLike) -> NDArray[np.uint8]:
    """Returns the bytes of an array, with elements narrower than a byte packed together.

    The array's dtype gives the width. The first element takes the lowest bits, and zeros fill the
    last byte. For example, the int4 array `[1, 2, 3]` gives `[0x21, 0x03]`.
    """
    flat = numbers(codes, "the codes").ravel()
    width = bits(flat.dtype)
    if width >= 8:
        return flat.astype(flat.dtype.newbyteorder("<")).view(np.uint8)
    rows = np.unpackbits(flat.view(np.uint8)[:, None], axis=1, count=width, bitorder="little")
    return np.packbits(rows, bitorder="little")


def unpack(data: bytes | ArrayLike, dtype: DTypeLike, shape: int | Sequence[int]) -> Array:
    """Reads an array of the given type and shape from packed bytes. It is the inverse of `pack`."""
    target = numbers(np.empty(0, as_dtype(dtype)), "the codes").dtype
    if isinstance(data, bytes):
        data = np.frombuffer(data, np.uint8)
    stored = integers(data, "packed bytes", (0, 255)).astype(np.uint8).ravel()
    lengths = integers(shape, "a dimension", (0, 2**53)).ravel().tolist()
    size, width = math.prod(lengths), bits(target)
    needed = (size * width + 7) // 8
    require(
        stored.size == needed,
        f"{target} of shape {tuple(lengths)} takes {needed} bytes, but there are {stored.size}",
    )
    if width < 8:
        rows = np.unpackbits(stored, count=size * width, bitorder="little").reshape(size, width)
        stored = np.packbits(rows, axis=1, bitorder="little")
    return stored.view(target).reshape(lengths)
