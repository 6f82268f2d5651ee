"""Converts unsigned types to the signed ones that the tuned kernels take."""

from dataclasses import replace
from typing import Any

import numpy as np

from utcodegen.ir import INT8, INT16, UINT8, UINT16, Quantization, TensorType

UNSIGNED: dict[np.dtype[Any], np.dtype[Any]] = {UINT8: INT8, UINT16: INT16}


def signed(kind: TensorType) -> TensorType:
    """Returns the signed type that covers the same real numbers, by shifting the zero point."""
    if kind.dtype not in UNSIGNED:
        return kind
    dtype = UNSIGNED[kind.dtype]
    coding = Quantization((kind.scale,), (kind.zero_point + np.iinfo(dtype).min,))
    return replace(kind, dtype=dtype, quantization=coding)
