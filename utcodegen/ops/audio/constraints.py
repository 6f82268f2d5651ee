"""Shared checks for the Signal operators, all of which ignore quantization scales."""

from typing import Any

import numpy as np

from utcodegen.ir import TensorType, require
from utcodegen.ops.constraints import require_type

LONGEST = 2**20  # the most elements in a table or a history; no microcontroller holds more


def last_length(tensor: TensorType, role: str, *dtypes: np.dtype[Any]) -> int:
    """Checks the tensor, and returns the length of its last axis, which holds the samples."""
    require_type(tensor, role, *dtypes)
    require(tensor.shape, f"the {role} is a scalar; it needs an axis")
    require(tensor.size, f"the {role} is empty")
    return tensor.shape[-1]


def vector_length(tensor: TensorType, role: str, dtype: np.dtype[Any]) -> int:
    require(len(tensor.shape) == 1, f"the {role} has {len(tensor.shape)} axes; it must have one")
    return last_length(tensor, role, dtype)


def require_within(option: str, value: int, low: int, high: int) -> None:
    require(low <= value <= high, f"{option} is {value}; it must be from {low} to {high}")
