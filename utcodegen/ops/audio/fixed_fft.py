"""An integer FFT that rounds at the same points as KISS FFT, which TFLite Micro uses.

Complex numbers lie along a last axis of length 2. Intermediate values never wrap, and the results
saturate.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from utcodegen.fixed.overflow import note_overflow
from utcodegen.ir import Array
from utcodegen.ops.constraints import limits


def radices(count: int) -> list[int]:
    """Returns each stage's radix, from the last stage to the first, ignoring primes above 5."""
    found = []
    for radix in (4, 2, 3, 5):
        while count % radix == 0:
            found.append(radix)
            count //= radix
    return found


def roots(count: int, dtype: np.dtype[Any], inverse: bool) -> Array:
    """Returns the twiddle factors of a complex FFT of `count` points."""
    return _on_circle((-2 * math.pi * k / count for k in range(count)), dtype, inverse)


def split_roots(count: int, dtype: np.dtype[Any], inverse: bool) -> Array:
    """Returns the twiddles between that complex FFT and a real one twice as long, from bin 1."""
    angles = (-math.pi * (k / count + 0.5) for k in range(1, count // 2 + 1))
    return _on_circle(angles, dtype, inverse)


def _on_circle(angles: Iterable[float], dtype: np.dtype[Any], inverse: bool) -> Array:
    # Some points fall on a rounding tie, so the last bit of the C library's cosine decides them.
    points = np.array([(math.cos(a), math.sin(-a if inverse else a)) for a in angles])
    if dtype.kind != "f":
        points = np.floor(0.5 + np.iinfo(dtype).max * points)
    return points.astype(dtype)


def _conjugate(z: Array) -> Array:
    return np.stack([z[..., 0], -z[..., 1]], axis=-1)


def _times_i(z: Array) -> Array:
    return np.stack([-z[..., 1], z[..., 0]], axis=-1)


@dataclass(frozen=True)
class FixedFft:
    dtype: np.dtype[Any]
    inverse: bool

    def to_spectrum(self, samples: Array) -> Array:
        z = self._transform(samples.astype(np.int64).reshape(-1, samples.shape[-1] // 2, 2))
        count = z.shape[1]
        bins = np.zeros((len(z), count + 1, 2), np.int64)
        even, odd = self._divided(z[:, 0], 2).T
        bins[:, 0, 0], bins[:, count, 0] = even + odd, even - odd
        k, total, turned = self._split(z, count)
        note_overflow(lambda: np.abs([total + turned, total - turned]) >= 2**31)
        bins[:, k] = (total + turned) >> 1
        bins[:, count - k] = _conjugate(total - turned) >> 1
        return self._saturated(bins).reshape(*samples.shape[:-1], -1)

    def to_samples(self, spectrum: Array) -> Array:
        bins = spectrum.astype(np.int64).reshape(-1, spectrum.shape[-1] // 2, 2)
        count = bins.shape[1] - 1
        z = np.zeros_like(bins[:, :count])
        first, last = bins[:, 0, 0], bins[:, count, 0]
        z[:, 0] = self._divided(np.stack([first + last, first - last], axis=-1), 2)
        k, total, turned = self._split(bins, count)
        z[:, k] = total + turned
        z[:, count - k] = _conjugate(total - turned)
        return self._saturated(self._transform(z)).reshape(*spectrum.shape[:-1], -1)

    def _split(self, z: Array, count: int) -> tuple[Array, Array, Array]:
        """Returns bins k, each one's sum with its mirror image, and their twiddled difference."""
        k = np.arange(1, count // 2 + 1)
        own, mirrored = self._divided(z[:, k], 2), self._divided(_conjugate(z[:, count - k]), 2)
        turns = split_roots(count, self.dtype, self.inverse)
        return k, own + mirrored, self._times_twiddles(own - mirrored, turns)

    def _transform(self, z: Array) -> Array:
        return self._decimate(z, roots(z.shape[-2], self.dtype, self.inverse))

    def _decimate(self, z: Array, twiddles: Array) -> Array:
        if len(twiddles) == 1:
            return z
        radix = radices(len(twiddles))[0]
        span = len(twiddles) // radix
        parts = self._decimate(
            np.stack([z[..., j::radix, :] for j in range(radix)]), twiddles[::radix]
        )
        first, *others = self._divided(parts, radix)
        if span > 1:  # in the first stage every twiddle is 1, so skip the rotation
            others = [
                self._times_twiddles(leg, twiddles[::j][:span]) for j, leg in enumerate(others, 1)
            ]
        return np.concatenate(self._butterfly([first, *others], twiddles[::span]), axis=-2)

    def _butterfly(self, legs: list[Array], unity: Array) -> list[Array]:
        """Returns the DFT of the legs, given the roots of unity for that radix."""
        times, (cos, sin) = self._scaled, unity.T
        if len(legs) == 2:
            a, b = legs
            return [a + b, a - b]
        if len(legs) == 3:
            a, b, c = legs
            middle, side = a - ((b + c) >> 1), _times_i(times(b - c, sin[1]))
            return [a + b + c, middle + side, middle - side]
        if len(legs) == 4:
            a, b, c, d = legs
            side = _times_i(b - d if self.inverse else d - b)
            return [a + b + c + d, a - c + side, a - b + c - d, a - c - side]
        a, b, c, d, e = legs
        near = a + times(b + e, cos[1]) + times(c + d, cos[2])
        far = a + times(b + e, cos[2]) + times(c + d, cos[1])
        near_side = _times_i(times(b - e, sin[1]) + times(c - d, sin[2]))
        far_side = _times_i(times(b - e, sin[2]) - times(c - d, sin[1]))
        return [
            a + b + c + d + e,
            near + near_side,
            far + far_side,
            far - far_side,
            near - near_side,
        ]

    def _divided(self, z: Array, divisor: int) -> Array:
        return self._scaled(self._checked_for_overflow(z), np.iinfo(self.dtype).max // divisor)

    def _scaled(self, z: Array, fraction: int) -> Array:
        return self._rounded(z * fraction)

    def _times_twiddles(self, z: Array, twiddles: Array) -> Array:
        return self._rounded(z * twiddles[:, :1] + _times_i(z) * twiddles[:, 1:])

    def _rounded(self, product: Array) -> Array:
        bits = 8 * self.dtype.itemsize - 1
        return self._checked_for_overflow(np.asarray((product + (1 << bits - 1)) >> bits))

    def _saturated(self, z: Array) -> Array:
        return np.asarray(self._checked_for_overflow(z).clip(*limits(self.dtype)))

    def _checked_for_overflow(self, z: Array) -> Array:
        """Notes an overflow if `z` does not fit the sample type, in which KISS FFT keeps it."""
        note_overflow(lambda: z != z.astype(self.dtype))
        return z
