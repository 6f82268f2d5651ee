"""Measures how far an approximation is from its reference, as a signal-to-noise ratio."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from utcodegen.quant._arguments import Array, numbers, require

Nested: TypeAlias = ArrayLike | Sequence["Nested"]


class Snr(NamedTuple):
    """A signal-to-noise ratio.

    `signal` is the Euclidean norm of the reference, and `noise` is that of the error. `db` is `20 *
    log10(signal / noise)`: infinity if there is no noise, and minus infinity if there is only
    noise.
    """

    signal: float
    noise: float
    db: float


def snr(reference: Nested, actual: Nested) -> Snr:
    """Returns the signal-to-noise ratio of `actual` against `reference`, over all their elements.

    They are two arrays of one shape, or two lists of arrays that are nested alike.
    """
    if _is_nested(reference) or _is_nested(actual):
        parts = [snr(*pair) for pair in _pairs(reference, actual)]
        signal = math.hypot(*(part.signal for part in parts))
        noise = math.hypot(*(part.noise for part in parts))
    else:
        wanted, found = _reals(reference, "the reference"), _reals(actual, "the actual values")
        require(
            wanted.shape == found.shape,
            f"the reference has shape {wanted.shape}, but the actual values have {found.shape}",
        )
        signal, noise = _norm(wanted), _norm(found - wanted)
    if signal and noise:
        return Snr(signal, noise, 20 * (math.log10(signal) - math.log10(noise)))
    return Snr(signal, noise, -math.inf if noise else math.inf)


def snr_each(reference: Sequence[Nested], actual: Sequence[Nested]) -> list[Any]:
    """Returns an `Snr` for each pair of arrays in two lists, in a list that is nested alike."""
    return [
        snr_each(wanted, found) if _is_nested(wanted) else snr(wanted, found)
        for wanted, found in _pairs(reference, actual)
    ]


def _is_nested(item: object) -> bool:
    """Whether `item` is a list of arrays or lists. A list of plain numbers is one array."""
    return isinstance(item, list | tuple) and not all(map(np.isscalar, item))


def _pairs(reference: Any, actual: Any) -> Iterable[tuple[Any, Any]]:
    are_lists = all(isinstance(x, list | tuple) or np.ndim(x) for x in (reference, actual))
    require(
        are_lists and len(reference) == len(actual),
        "the reference and the actual values must be lists of the same lengths",
    )
    return zip(reference, actual, strict=True)


def _reals(values: Any, what: str) -> Array:
    real = numbers(values, what).astype(np.float64)
    require(np.isfinite(real).all(), f"{what} must be finite; remove NaN and infinity")
    return real


def _norm(real: Array) -> float:
    peak = np.abs(real).max(initial=0)  # dividing by it keeps the squares in range
    return float(peak * np.sqrt(np.square(real / peak).sum())) if peak else 0.0
