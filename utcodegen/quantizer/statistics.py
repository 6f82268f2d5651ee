"""Summaries of a tensor over all samples, whose size does not depend on how many there are."""

import math
from typing import NamedTuple, Self

import numpy as np

from utcodegen.ir import FLOAT32, Array

LARGEST = float(np.finfo(FLOAT32).max)
ENOUGH_SAMPLES = 100

_TAIL = 5  # how many of the most extreme samples are kept
_BINS = 2048
_DEEPEST_COVARIANCE = 1024  # the longest vectors whose covariance is kept, which then takes 8 MiB
# the fractions of each end of a range that the MSE method tries
_CANDIDATES = np.linspace(1, 1 / 64, 64)


class Range(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, data: Array) -> Self:
        """Returns the range of `data`, widened to include 0, which every coding must represent."""
        ends = np.clip([data.min(initial=0), data.max(initial=0)], -LARGEST, LARGEST)
        return cls(*ends.tolist())

    def hull(self, *others: "Range") -> "Range":
        lows, highs = zip(self, *others, strict=True)
        return Range(min(lows), max(highs))

    def within(self, low: float, high: float) -> "Range":
        """Clips the range to `[low, high]`, but never so far that it would exclude 0."""
        return Range(max(self.low, min(low, 0)), min(self.high, max(high, 0)))

    @property
    def reach(self) -> float:
        return max(-self.low, self.high)


class Peaks:
    """How far below and above 0 the most extreme samples went."""

    def __init__(self) -> None:
        self._peaks = np.empty((0, 2))
        self._count = 0

    def add(self, data: Array) -> None:
        self._peaks = np.sort([*self._peaks, np.abs(Range.of(data))], axis=0)[-_TAIL:]
        self._count += 1

    def seen(self) -> Range:
        below, above = self._peaks[-1].tolist()
        return Range(-below, above)

    def expected(self) -> Range:
        """Estimates the range that ENOUGH_SAMPLES samples would have shown.

        If the tail is exponential, the maximum of n values grows by log n times the mean excess
        over a threshold. At a hard limit, such as a ReLU6's, that excess is 0 and the range stays.
        """
        if not 1 < self._count < ENOUGH_SAMPLES:
            return self.seen()
        excess = (self._peaks[1:] - self._peaks[0]).mean(axis=0)
        # One sample far from the rest is not evidence of a tail, so an end at most doubles.
        growth = np.minimum(excess * math.log(ENOUGH_SAMPLES / self._count), self._peaks[-1])
        below, above = np.minimum(self._peaks[-1] + growth, LARGEST).tolist()
        return Range(-below, above)


class Histogram:
    """A histogram of a tensor's values. It skips zeros, which any range represents exactly."""

    def __init__(self, span: Range) -> None:
        self._span, self._counts = span, np.zeros(_BINS)

    def add(self, data: Array) -> None:
        low, high = self._span
        if low < high:
            places = (data[data != 0].astype(np.float64).clip(low, high) - low) / (high - low)
            bins = np.minimum(places * _BINS, _BINS - 1).astype(np.intp)
            self._counts += np.bincount(bins, minlength=_BINS)

    def percentile(self, percent: float) -> Range:
        """Returns the range with `percent` of the values below its top, and above its bottom."""
        edges, spare = np.linspace(*self._span, _BINS + 1), self._counts.sum() * (1 - percent / 100)
        below, above = (np.sum(np.cumsum(self._counts[::way]) < spare) for way in (1, -1))
        return self._span.within(float(edges[below]), float(edges[_BINS - above]))

    def least_error(self, steps: int) -> Range:
        """Returns the range that minimizes the squared error of clipping and rounding together."""
        edges = np.linspace(*self._span, _BINS + 1)
        centres = (edges[:-1] + edges[1:]) / 2
        lows, highs = np.outer(self._span, _CANDIDATES)
        below = np.square((lows[:, None] - centres).clip(min=0)) @ self._counts
        above = np.square((centres - highs[:, None]).clip(min=0)) @ self._counts
        rounding = np.square((highs - lows[:, None]) / steps) / 12 * self._counts.sum()
        low, high = np.unravel_index(np.argmin(below[:, None] + above + rounding), rounding.shape)
        return Range(float(lows[low]), float(highs[high]))


class Moments:
    """The mean and the covariance of the vectors that a layer's filters multiply."""

    def __init__(self, groups: int, depth: int) -> None:
        self.count = 0
        self._sums = np.zeros((groups, depth))
        self._products = np.zeros((groups, depth, depth)) if depth <= _DEEPEST_COVARIANCE else None

    def add(self, vectors: Array) -> None:
        """Adds vectors that are given as an array of shape [group, vector, depth]."""
        vectors = vectors.astype(np.float64)
        self.count += vectors.shape[1]
        self._sums += vectors.sum(axis=1)
        if self._products is not None:
            self._products += vectors.swapaxes(1, 2) @ vectors

    def mean(self) -> Array:
        return np.asarray(self._sums / self.count)

    def covariance(self) -> Array | None:
        if self._products is None:
            return None
        mean = self.mean()
        return np.asarray(self._products / self.count - mean[:, :, None] * mean[:, None, :])
