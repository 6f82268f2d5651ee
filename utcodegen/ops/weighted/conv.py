"""2-D convolution over NHWC images, full and depthwise."""

from dataclasses import dataclass

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.ir import INT16, Shape, TensorType, Window, require
from utcodegen.ops.constraints import windowed_shape, with_activation
from utcodegen.ops.weighted.base import Weighted


def _input_channels(x: TensorType) -> int:
    require(len(x.shape) == 4, f"the input has rank {len(x.shape)}, not 4")
    require(x.shape[3], "the input has no channels")
    return x.shape[3]


@dataclass(frozen=True)
class Conv2D(Weighted):
    """A convolution with OHWI weights. Weights shallower than the input make it grouped."""

    window: Window

    weights_rank = 4
    channel_axis = 0

    def output_shape(self, x: TensorType, weights: TensorType) -> Shape:
        channels = _input_channels(x)
        filters, _, _, depth = weights.shape
        require(
            channels % depth == 0 and filters % (channels // depth) == 0,
            f"{filters} filters of depth {depth} do not divide {channels} input channels evenly",
        )
        return windowed_shape(x, self.window, filters)

    def products(self, centred: Integers, weights: Integers) -> Integers:
        filters, height, width, depth = weights.shape
        groups = centred.shape[3] // depth
        grouped = weights.reshape(groups, filters // groups, height, width, depth)
        sums = sum(
            np.einsum("pgc,goc->pgo", seen.reshape(-1, groups, depth), grouped[:, :, ky, kx])
            for ky, kx, seen in self.window.taps(centred, fill=0)
        )
        return np.reshape(sums, (-1, filters))

    def describe(self) -> str:
        return with_activation(self.window.describe(), self.activation)


@dataclass(frozen=True)
class DepthwiseConv2D(Weighted):
    """A convolution with 1HWO weights. Output channel `o` reads channel `o // depth multiplier`."""

    window: Window

    weights_rank = 4
    channel_axis = 3

    def output_shape(self, x: TensorType, weights: TensorType) -> Shape:
        channels = _input_channels(x)
        leading, _, _, filters = weights.shape
        require(leading == 1, f"the first dimension of the weights is {leading}, not 1")
        require(
            filters % channels == 0,
            f"{filters} filters are not a multiple of {channels} input channels",
        )
        return windowed_shape(x, self.window, filters)

    def sums_in_64_bits(self, x: TensorType, bias: TensorType) -> bool:
        """int16 always does, as in TFLite Micro, which even misreads an int32 bias as int64."""
        return bool(x.dtype == INT16)

    def products(self, centred: Integers, weights: Integers) -> Integers:
        multiplier, taps = weights.shape[3] // centred.shape[3], self.window.taps(centred, fill=0)
        grouped = weights.reshape(*self.window.size, -1, multiplier)
        sums = sum(seen[..., None] * grouped[ky, kx] for ky, kx, seen in taps)
        return np.reshape(sums, (-1, weights.shape[3]))

    def describe(self) -> str:
        return with_activation(self.window.describe(), self.activation)
