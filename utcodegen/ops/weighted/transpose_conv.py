"""Transposed convolution: each input pixel adds a scaled copy of the filter to the output."""

import math
from dataclasses import dataclass

import numpy as np

from utcodegen.ir import Array, Shape, TensorType, Types, Window, require
from utcodegen.ops.constraints import with_activation
from utcodegen.ops.weighted.base import Weighted
from utcodegen.support.text import shape_text

_LARGEST_SIZE = 2**26


@dataclass(frozen=True)
class TransposeConv2D(Weighted):
    """A transposed convolution with OHWI weights, whose output has the height and width `size`.

    `window` belongs to the forward convolution, which would map the output back to the input.
    """

    window: Window
    size: tuple[int, int]

    weights_rank = 4
    channel_axis = 0

    def output_shape(self, x: TensorType, weights: TensorType) -> Shape:
        require(len(x.shape) == 4, f"the input has rank {len(x.shape)}, not 4")
        batch, height, width, channels = x.shape
        filters, _, _, depth = weights.shape
        require(depth == channels, f"the weights expect {depth} channels, the input has {channels}")
        require(
            min(height, width, *self.size, *self.window.output_size(*self.size)) > 0,
            f"a {self.window.describe()} window does not fit a {shape_text(self.size)} output",
        )
        down, across = self.window.vertical, self.window.horizontal
        phased_weights = (down.size + down.stride) * (across.size + across.stride) * depth
        sums = batch * math.prod(self._canvas(height, width))
        require(
            filters * max(phased_weights, sums) <= _LARGEST_SIZE,
            f"a {self.window.describe()} window is too large for a {shape_text(x.shape)} input",
        )
        return (batch, *self.size, filters)

    def products(self, centred: Array, weights: Array) -> Array:
        down, across = self.window.vertical, self.window.horizontal
        batch, height, width, _ = centred.shape
        sums = np.zeros((batch, *self._canvas(height, width), len(weights)), centred.dtype)
        for ky, kx in np.ndindex(self.window.size):
            reached = sums[:, ky :: down.stride, kx :: across.stride][:, :height, :width]
            reached += centred @ weights[:, ky, kx].T
        return sums[:, down.before :, across.before :][:, : self.size[0], : self.size[1]]

    def _canvas(self, height: int, width: int) -> Shape:
        """Returns a size that holds both the output and every pixel that the input reaches."""
        slides = self.window.vertical, self.window.horizontal
        return tuple(
            slide.size + max(length * slide.stride, size)
            for slide, length, size in zip(slides, (height, width), self.size, strict=True)
        )

    def macs(self, inputs: Types, outputs: Types) -> int:
        x, weights, _ = inputs
        return x.size // x.shape[3] * weights.size

    def describe(self) -> str:
        return with_activation(self.window.describe(), self.activation)
