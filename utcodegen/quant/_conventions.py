"""The conventions of inference engines, which differ in how they round and choose scales."""

from typing import Literal, get_args

import numpy as np

from utcodegen.fixed import round_half_away
from utcodegen.quant._arguments import Array, require

Convention = Literal["tflite", "tflite_single", "onnx", "fbgemm", "x86", "qnnpack", "onednn"]

TFLITE = ("tflite", "tflite_single")
PYTORCH = ("fbgemm", "x86", "qnnpack", "onednn")
# These use a reduced range, because their 16-bit sums of products would saturate on activations of
# the full 8 bits.
REDUCED = ("fbgemm", "x86")


def check_convention(name: Convention) -> None:
    names = get_args(Convention)
    require(name in names, f"there is no convention {name!r}; use one of {', '.join(names)}")


def nearest(values: Array, convention: Convention) -> Array:
    """Rounds to whole float64 numbers. Halves go away from 0 in TFLite, and to even elsewhere."""
    if convention in TFLITE:
        return round_half_away(values)
    return np.asarray(np.rint(values.astype(np.float64)))
