"""The fully connected layer."""

from dataclasses import dataclass

from utcodegen.fixed import Integers, Requant, SingleRequant
from utcodegen.ir import (
    INT16,
    INT64,
    UINT8,
    Shape,
    TensorType,
    Types,
    UnsupportedError,
    require,
)
from utcodegen.ops.constraints import with_activation
from utcodegen.ops.weighted.base import Weighted
from utcodegen.support.text import shape_text


@dataclass(frozen=True)
class FullyConnected(Weighted):
    """A layer with weights [units, depth], which reads an input of any shape as rows of `depth`."""

    keep_dims: bool

    weights_rank = 2
    channel_axis = 0

    def output_shape(self, x: TensorType, weights: TensorType) -> Shape:
        units, depth = weights.shape
        require(
            x.shape[-1:] == (depth,) if self.keep_dims else x.size % depth == 0,
            f"a {shape_text(x.shape)} input does not split into rows of {depth}",
        )
        return (*x.shape[:-1], units) if self.keep_dims else (x.size // depth, units)

    def weight_types(self, x: TensorType, bias: TensorType) -> tuple[str, ...]:
        usual = super().weight_types(x, bias)
        return (*usual, "int16") if bias.dtype == INT64 else usual

    def check_zero_points(self, x: TensorType, weights: TensorType, out: TensorType) -> None:
        """TFLite Micro's dense layer honours zero points, but has no kernel for int16 weights."""
        if weights.dtype == INT16:
            super().check_zero_points(x, weights, out)

    def requant(self, inputs: Types, outputs: Types) -> Requant:
        (x, weights, _), requant = inputs, super().requant(inputs, outputs)
        if x.dtype != UINT8:
            return requant
        # Only LiteRT runs uint8 layers, and it multiplies each sum in float64.
        line = SingleRequant.like_float64(requant, self.ratio(x, weights, outputs[0]).item())
        if line is None:
            raise UnsupportedError(
                "no 31-bit multiplier rounds as LiteRT does with these scales; "
                "convert the model to int8"
            )
        return line

    def products(self, centred: Integers, weights: Integers) -> Integers:
        return centred.reshape(-1, weights.shape[1]) @ weights.T

    def describe(self) -> str:
        return with_activation("", self.activation)
