"""Converts arrays between types, as ONNX's Cast operator does."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from utcodegen.quant._arguments import (
    ArgumentError,
    Array,
    DType,
    as_array,
    as_dtype,
    bits,
    is_extension,
    is_float,
    is_integer,
    largest_float,
    numbers,
    require,
)

RoundMode = Literal["up", "down", "nearest"]

_TEXT = "OSUT"  # the kinds of NumPy type that hold strings
_SPECIAL_WORDS = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}


def cast(
    values: ArrayLike, dtype: DTypeLike, *, saturate: bool = True, round_mode: RoundMode = "up"
) -> Array:
    """Converts `values` to `dtype`, as ONNX's Cast operator does.

    Either type can be an integer, a float of any width, a boolean or a string (`str` or `object`).
    Floats round to the nearest, with halves to even. An integer type keeps the low bits of an
    integer and the whole part of a float; ONNX leaves a float that does not fit undefined.

    With `saturate`, a value too large for a float8 becomes the largest float8, and not infinity or
    NaN. `round_mode` applies only to float8_e8m0fnu, which holds only powers of two.
    """
    source, target = as_array(values, "the values"), as_dtype(dtype)
    modes = get_args(RoundMode)
    require(round_mode in modes, f"round_mode must be one of {modes}, not {round_mode!r}")
    if source.dtype.kind in _TEXT:
        if target.kind in _TEXT:
            return source.astype(target)
        source = _parse_strings(source, target)
    source = _as_numpy_type(numbers(source, "the values"))
    if target.kind in _TEXT:
        return np.array([_as_string(x) for x in source.flat], target).reshape(source.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        if is_integer(target) or target.kind == "b":
            return source.astype(target)
        require(is_float(target), f"cannot cast to {target}")
        if target.name == "float8_e8m0fnu":
            return _powers_of_two(source, saturate, round_mode).view(target)
        if bits(target) >= 32:
            return source.astype(target)
        real = source.astype(np.float64)
        if saturate and bits(target) == 8:
            real = real.clip(-largest_float(target), largest_float(target))
        return _rounded_to_odd(real).astype(target)


def _as_numpy_type(source: Array) -> Array:
    """Converts to a type of NumPy's own, as those of ml_dtypes do not all convert to each other."""
    if not is_extension(source.dtype):
        return source
    return source.astype(np.int8 if is_integer(source.dtype) else np.float32)


def _rounded_to_odd(real: Array) -> Array:
    """Rounds to float32, choosing the odd neighbour whenever the value is not exact.

    This avoids double rounding. Rounding to nearest could land exactly halfway between two values
    of a narrower type, which would then round the wrong way.
    """
    single = real.astype(np.float32)
    other = np.nextafter(single, np.where(real > single, np.inf, -np.inf).astype(np.float32))
    is_even = single.view(np.uint32) % 2 == 0
    return np.where(is_even & np.isfinite(single) & (single != real), other, single)


def _powers_of_two(source: Array, saturate: bool, round_mode: RoundMode) -> Array:
    """Returns the bytes of float8_e8m0fnu: the exponent plus 127, or 255 for NaN."""
    size = np.abs(source.astype(np.float64))
    inside = size.clip(2.0**-127, 2.0**127)
    fraction, exponent = np.frexp(inside)
    goes_up = {"up": fraction > 0.5, "nearest": fraction >= 0.75, "down": False}[round_mode]
    is_nan = np.isnan(size) if saturate else size != inside
    return np.where(is_nan, 255, exponent + 126 + goes_up).astype(np.uint8)


def _parse_strings(texts: Array, target: DType) -> Array:
    try:
        if not is_integer(target):
            return np.array([float(text) for text in texts.flat]).reshape(texts.shape)
        return np.array([_parse_integer(text) % 2**64 for text in texts.flat], "u8").reshape(
            texts.shape
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"cannot cast a string to {target}: {error}") from None


def _parse_integer(text: str) -> int:
    try:
        return int(text)  # exact beyond 2**53
    except ValueError:
        return int(float(text))


def _as_string(number: np.generic) -> str:
    if not isinstance(number, np.floating):
        return str(int(number.item()))
    word = np.format_float_positional(number, trim="-")
    return _SPECIAL_WORDS.get(word, word)
