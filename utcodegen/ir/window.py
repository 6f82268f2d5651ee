"""The sliding window of convolution and pooling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from utcodegen.ir.types import Array


@dataclass(frozen=True)
class Slide:
    """A window along one axis. `before` and `after` are the padding at the two ends.

    A tap is one of the window's `size` elements, and a position is one place where the window
    stops.
    """

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def extent(self) -> int:
        """The number of input elements that the window spans, including the gaps of dilation."""
        return (self.size - 1) * self.dilation + 1

    def positions(self, length: int) -> int:
        """Returns the length of the output for an input of that `length`."""
        return (self.before + length + self.after - self.extent) // self.stride + 1

    def leaves(self, length: int) -> bool:
        """Returns whether the window ever reads padding, outside an input of that `length`."""
        return self.before > 0 or (self.positions(length) - 1) * self.stride + self.extent > length

    def padded_to_cover(self, length: int) -> Self:
        """Pads as TensorFlow's SAME does: one position per stride, any odd padding at the end."""
        last_start = (length - 1) // self.stride * self.stride
        total = max(last_start + self.extent - length, 0)
        return replace(self, before=total // 2, after=total - total // 2)

    def tap(self, index: int, length: int) -> tuple[slice, slice]:
        """Returns the positions where tap `index` is in the input, and what it reads there."""
        start = index * self.dilation - self.before
        first = max(-(start // self.stride), 0)
        end = max(min(-((start - length) // self.stride), self.positions(length)), first)
        elements = slice(start + first * self.stride, start + end * self.stride, self.stride)
        return slice(first, end), elements


@dataclass(frozen=True)
class Window:
    vertical: Slide = Slide()
    horizontal: Slide = Slide()

    @property
    def size(self) -> tuple[int, int]:
        return self.vertical.size, self.horizontal.size

    @property
    def tap_count(self) -> int:
        return self.vertical.size * self.horizontal.size

    def output_size(self, height: int, width: int) -> tuple[int, int]:
        return self.vertical.positions(height), self.horizontal.positions(width)

    def leaves(self, height: int, width: int) -> bool:
        return self.vertical.leaves(height) or self.horizontal.leaves(width)

    def is_same(self, height: int, width: int) -> bool:
        """Returns whether the window stops at the same positions as with TensorFlow's SAME."""
        return all(
            (slide.before, slide.positions(n))
            == (slide.padded_to_cover(n).before, -(-n // slide.stride))
            for slide, n in ((self.vertical, height), (self.horizontal, width))
        )

    def taps(self, images: Array, fill: int) -> Iterator[tuple[int, int, Array]]:
        """Yields each tap's (ky, kx) and what it reads of NHWC `images` at every output position.

        Padding reads as `fill`.
        """
        batch, height, width, depth = images.shape
        shape = batch, *self.output_size(height, width), depth
        rows = [self.vertical.tap(ky, height) for ky in range(self.vertical.size)]
        columns = [self.horizontal.tap(kx, width) for kx in range(self.horizontal.size)]
        for (ky, (ys, from_ys)), (kx, (xs, from_xs)) in product(*map(enumerate, (rows, columns))):
            seen = inside = images[:, from_ys, from_xs]
            # Each tap is padded separately, since a padded copy of the images could be far larger.
            if inside.shape != shape:
                seen = np.full(shape, fill, images.dtype)
                seen[:, ys, xs] = inside
            yield ky, kx, seen

    def describe(self) -> str:
        down, across = self.vertical, self.horizontal
        words = [f"{down.size}x{across.size}"]
        if (down.stride, across.stride) != (1, 1):
            words.append(f"stride {down.stride}x{across.stride}")
        if (down.dilation, across.dilation) != (1, 1):
            words.append(f"dilation {down.dilation}x{across.dilation}")
        return " ".join(words)
