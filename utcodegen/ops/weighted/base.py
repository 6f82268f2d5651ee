"""What convolution, depthwise and dense layers share: each output is a biased dot product."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from utcodegen.fixed import Activation, EvenRequant, Integers, Requant, SingleRequant
from utcodegen.ir import (
    FLOAT32,
    INT8,
    INT16,
    INT64,
    UINT8,
    Array,
    Node,
    Op,
    Shape,
    Tensors,
    TensorType,
    Types,
    UnsupportedError,
    Value,
    Work,
    require,
)
from utcodegen.ops.constraints import (
    output_requant,
    require_scaled,
    require_type,
    require_valid_scales,
)
from utcodegen.ops.weighted import real

_WEIGHT_TYPES: dict[np.dtype[Any], tuple[str, ...]] = {
    INT8: ("int8", "int4"),
    INT16: ("int8", "int4"),
    UINT8: ("uint8",),
}
_LARGEST_BIAS = 2**62
_WIDE_BITS = 24  # a multiplier as precise as a float32, which leaves 38 bits for the sum
_LARGEST_WIDE_SHIFT = 14  # beyond it TFLite Micro would shift by a negative count


@dataclass(frozen=True)
class Weighted(Op):
    """A layer whose inputs are the activations, the weights and a bias.

    Front ends supply a bias of zeros if the file has none.
    """

    activation: Activation
    # Whether to use ONNX's arithmetic, which rounds each sum once and with halves to even.
    rounds_to_even: bool = field(default=False, kw_only=True)
    # The output steps that were added to the bias, and are subtracted again after rounding. The
    # ONNX front end uses them to keep the fraction of a bias (see `frontends/onnx/biases.py`), so
    # `requant` may have a zero point of up to +-255.
    bias_surplus: int = field(default=0, kw_only=True)

    weights_rank: ClassVar[int]
    channel_axis: ClassVar[int]  # the axis of the weights that counts output channels

    @abstractmethod
    def output_shape(self, x: TensorType, weights: TensorType) -> Shape: ...

    @abstractmethod
    def products(self, centred: Array, weights: Array) -> Array:
        """Returns the dot products without the bias, with the output channel as the last axis."""

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        (x, weights, bias), (out,) = inputs, outputs
        rank = len(weights.shape)
        require(rank == self.weights_rank, f"the weights have rank {rank}, not {self.weights_rank}")
        require(weights.size, "the weights are empty")
        channels = weights.shape[self.channel_axis]
        require(bias.size == channels, f"the bias has {bias.size} values for {channels} channels")
        if x.dtype == FLOAT32:
            real.check(self, inputs, outputs)
        else:
            self._check_types(x, weights, bias, out)
            if not self.rounds_to_even:
                self.check_zero_points(x, weights, out)
            self._check_scales(weights)
            self.requant(inputs, outputs)
        return (self.output_shape(x, weights),)

    def weight_types(self, x: TensorType, bias: TensorType) -> tuple[str, ...]:
        usual = _WEIGHT_TYPES[x.dtype]
        return (*usual, "int16") if self.rounds_to_even else usual

    def _check_types(
        self, x: TensorType, weights: TensorType, bias: TensorType, out: TensorType
    ) -> None:
        require_type(x, "input", *_WEIGHT_TYPES)
        require_type(out, "output", x.dtype)
        require_scaled(out, "output")
        biases = ("int32", "int64") if x.dtype == INT16 else ("int32",)
        for role, kind, allowed in (
            ("weights are", weights.element_name, self.weight_types(x, bias)),
            ("bias is", bias.element_name, biases),
        ):
            if kind not in allowed:
                names = " or ".join(allowed)
                raise UnsupportedError(
                    f"the {role} {kind}; with an {x.dtype} input only {names} works"
                )

    def _check_scales(self, weights: TensorType) -> None:
        quantization = weights.quantization
        require(quantization, "the weights have no scale")
        assert quantization
        require_valid_scales(weights, "filter")
        count, channels = len(quantization.scales), weights.shape[self.channel_axis]
        require(
            count == 1 or (count, quantization.axis) == (channels, self.channel_axis),
            f"the weights have {count} scales along axis {quantization.axis}; "
            f"they need 1, or {channels} along axis {self.channel_axis}",
        )
        require(count == 1 or weights.dtype != UINT8, "uint8 weights must have one scale")
        if any(quantization.zero_points):
            require(
                (count == 1 or self.rounds_to_even) and len(set(quantization.zero_points)) == 1,
                "weights with a scale per channel must have zero point 0",
            )
            low = np.iinfo(weights.dtype).min >> 8 - (weights.packed_bits or 8)
            require(
                low <= weights.zero_point < low + 2 ** (weights.packed_bits or 8),
                f"the weights have zero point {weights.zero_point}, outside {weights.element_name}",
            )

    def check_zero_points(self, x: TensorType, weights: TensorType, out: TensorType) -> None:
        """Refuses the zero points that TFLite Micro would ignore, giving wrong results."""
        require(x.dtype == UINT8 or not weights.zero_point, "the weights must have zero point 0")
        require(
            x.dtype != INT16 or not (x.zero_point or out.zero_point),
            "an int16 input and output must have zero point 0",
        )

    def sums_in_64_bits(self, x: TensorType, bias: TensorType) -> bool:
        return bool(bias.dtype == INT64)

    def ratio(self, x: TensorType, weights: TensorType, out: TensorType) -> Array:
        """Returns the real factor from accumulator to output steps, computed in float64.

        Older releases of TFLite computed the product in float32 for some layers.
        """
        return np.asarray(float(x.scale) * weights.scales.astype(np.float64) / float(out.scale))

    def requant(self, inputs: Types, outputs: Types) -> Requant:
        (x, weights, bias), (out,) = inputs, outputs
        ratio = self.ratio(x, weights, out)
        requant = output_requant(ratio, out, self.activation)
        if not (self.rounds_to_even or self.sums_in_64_bits(x, bias)):
            return requant
        require(
            requant.shift.max() <= _LARGEST_WIDE_SHIFT,
            f"the scales give a multiplier of {ratio.max():.3g}; "
            f"it must be below 2^{_LARGEST_WIDE_SHIFT}",
        )
        if self.rounds_to_even:
            requant = replace(requant, zero_point=requant.zero_point - self.bias_surplus)
            return EvenRequant.shortened(requant, _WIDE_BITS if bias.dtype == INT64 else 31)
        return SingleRequant.shortened(requant)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        x, weights, bias = inputs
        if x.type.dtype == FLOAT32:
            return (real.reference(self, inputs).reshape(outputs[0].shape),)
        sums = self.products(x.centred(), weights.centred()) + usable_bias(bias.data)
        requant = self.requant((x.type, weights.type, bias.type), outputs)
        return (requant.apply(sums).reshape(outputs[0].shape),)

    def slack(self, inputs: Tensors, result: Array) -> float | Array:
        return real.slack(self, inputs, result) if result.dtype == FLOAT32 else 0.0

    def macs(self, inputs: Types, outputs: Types) -> int:
        weights = inputs[1]
        return outputs[0].size * weights.size // weights.shape[self.channel_axis]

    def work(self, inputs: Types, outputs: Types) -> Work:
        """Counts one step for each tap of the window."""
        return Work(math.prod(inputs[1].shape[1:-1]), self.macs(inputs, outputs))

    def filters(self, weights: Array) -> Integers:
        """Returns the weights as a matrix with one row for each output channel."""
        rows = np.moveaxis(weights, self.channel_axis, 0)
        return rows.reshape(len(rows), -1).astype(np.int64)


def accumulator_range(
    filters: Integers, bias: Integers, input_zero_point: int, dtype: np.dtype[Any]
) -> tuple[Integers, Integers]:
    """Returns each channel's least and greatest accumulator over all inputs of that type."""
    positive, negative = filters.clip(min=0).sum(axis=1), filters.clip(max=0).sum(axis=1)
    codes = np.iinfo(dtype)
    least, greatest = codes.min - input_zero_point, codes.max - input_zero_point
    return (
        bias + positive * least + negative * greatest,
        bias + positive * greatest + negative * least,
    )


def usable_bias(bias: Array) -> Integers:
    """Returns the bias as an int64 vector, clipped to leave room for the products.

    The clip changes no result, because a bias that large saturates the output anyway.
    """
    return np.asarray(bias.ravel().astype(np.int64).clip(-_LARGEST_BIAS, _LARGEST_BIAS))


def sum_bounds(op: Weighted, inputs: Sequence[Value]) -> Integers:
    """Returns the `accumulator_range` of a layer with constant weights, as two rows."""
    x, weights, bias = inputs
    assert weights.data is not None and bias.data is not None
    filters = op.filters(weights.data) - weights.type.zero_point
    offsets = usable_bias(bias.data)
    return np.stack(accumulator_range(filters, offsets, x.type.zero_point, x.type.dtype))


def is_plain_int8(node: Node) -> bool:
    """Returns whether all tensors but the bias are int8, and any weights have zero point 0."""
    inputs = node.input_types
    if isinstance(node.op, Weighted):
        inputs, coding = inputs[:2], inputs[1].quantization
        if coding and any(coding.zero_points):
            return False
    return all(kind.element_name == "int8" for kind in (*inputs, *node.output_types))
