"""Checks the arguments of the public functions, and looks up the width and limits of a dtype."""

import importlib
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from utcodegen.errors import InputError

Array = NDArray[Any]
DType = np.dtype[Any]


class ArgumentError(InputError, ValueError):
    """A function of `utcodegen.quant` was given an argument that it cannot use."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ArgumentError(message)


def _ml_dtypes() -> Any:
    """Imports ml_dtypes only when one of its types is needed, as that can take most of a second."""
    return importlib.import_module("ml_dtypes")


def is_extension(dtype: DType) -> bool:
    return dtype.type.__module__ == "ml_dtypes"


def is_integer(dtype: DType) -> bool:
    # NumPy gives the kind "V" to most types of ml_dtypes, so only the name tells.
    return dtype.name.startswith(("int", "uint"))


def is_float(dtype: DType) -> bool:
    return dtype.name.startswith(("float", "bfloat"))


def _info(dtype: DType) -> Any:
    library = _ml_dtypes() if is_extension(dtype) else np
    return library.finfo(dtype) if is_float(dtype) else library.iinfo(dtype)


def bits(dtype: DType) -> int:
    return int(_info(dtype).bits) if is_extension(dtype) else 8 * dtype.itemsize


def integer_limits(dtype: DType) -> tuple[int, int]:
    limits = _info(dtype)
    return int(limits.min), int(limits.max)


def largest_float(dtype: DType) -> float:
    return float(_info(dtype).max)


def as_dtype(dtype: DTypeLike) -> DType:
    with suppress(TypeError, ValueError):
        return np.dtype(dtype)
    with suppress(TypeError, ValueError):
        _ml_dtypes()  # Importing it registers names such as "int4" with NumPy.
        return np.dtype(dtype)
    raise ArgumentError(f"{dtype!r} is not a type; use one such as 'int8' or 'float8_e4m3fn'")


def as_array(values: ArrayLike, what: str) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise ArgumentError(f"{what} must be an array, with rows of equal length") from None


def numbers(values: ArrayLike, what: str) -> Array:
    array = as_array(values, what)
    dtype = array.dtype
    is_real = is_integer(dtype) or is_float(dtype) or dtype.kind == "b"
    require(is_real, f"{what} must be real numbers, not {dtype}")
    return array


def finite(values: ArrayLike, what: str) -> NDArray[np.float64]:
    """Returns the values as float64, after checking that they are finite and fit a float32."""
    array = numbers(values, what).astype(np.float64)
    require(np.isfinite(array).all(), f"{what} must be finite; remove NaN and infinity")
    fits = np.abs(array) <= np.finfo(np.float32).max
    require(fits.all(), f"{what} must be within the range of float32")
    return array


def integers(values: ArrayLike, what: str, limits: tuple[int, int]) -> NDArray[np.int64]:
    array, (low, high) = numbers(values, what).astype(np.float64), limits
    wrong = array[(array != np.rint(array)) | (array < low) | (array > high)]
    if wrong.size:
        raise ArgumentError(f"{what} must be whole and from {low} to {high}, not {wrong[0]:.10g}")
    return array.astype(np.int64)


def count(value: object, what: str, least: int) -> int:
    if isinstance(value, int | np.integer) and value >= least:
        return int(value)
    raise ArgumentError(f"{what} must be an integer of at least {least}, not {value!r}")


def axis_of(axis: object, shape: tuple[int, ...]) -> int:
    if isinstance(axis, int | np.integer) and -len(shape) <= axis < len(shape):
        return int(axis) % len(shape)
    raise ArgumentError(f"an array of shape {shape} has no axis {axis!r}")
