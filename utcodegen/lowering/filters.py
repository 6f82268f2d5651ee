"""A convolution, depthwise or dense layer as integers, before any microkernel packs it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from utcodegen.fixed import EvenRequant, Integers, Requant, SingleRequant
from utcodegen.ir import INT8, Node
from utcodegen.ops.weighted.base import Weighted, accumulator_range, usable_bias


@dataclass(frozen=True, eq=False)
class Filters:
    """The constants of a weighted layer.

    The accumulator of channel c is `weights[c] @ codes + offsets[c]`.
    """

    weights: Integers  # [channel, depth], with their zero point subtracted
    bias: Integers
    input_zero_point: int
    requant: Requant  # with a multiplier for every channel
    dtype: np.dtype[Any] = INT8  # the type of both the input and the output
    weight_bits: int = 8

    @classmethod
    def of(cls, op: Weighted, node: Node) -> Self:
        x, weights, bias = node.inputs
        assert weights.data is not None and bias.data is not None
        rows = op.filters(weights.data) - weights.type.zero_point
        requant = op.requant(node.input_types, node.output_types)
        requant = requant.simplified() if isinstance(requant, EvenRequant) else requant
        spread = replace(
            requant,
            multiplier=np.broadcast_to(requant.multiplier, len(rows)),
            shift=np.broadcast_to(requant.shift, len(rows)),
        )
        bits = weights.type.packed_bits or 8 * weights.type.dtype.itemsize
        biases = usable_bias(bias.data)
        filters = cls(rows, biases, x.type.zero_point, spread, x.type.dtype, bits)
        filters = filters._with_plain_constants()
        return filters if op.rounds_to_even else filters._in_32_bits() or filters

    def _with_plain_constants(self) -> Self:
        """Drops the weights, and any large bias, of each channel whose output never varies.

        Otherwise a dead filter whose bias is at the end of its type would make the layer overflow.
        """
        requant, is_huge = self.requant, self.is_constant & ~self.never_wraps
        halving = replace(
            requant,
            multiplier=np.where(is_huge, 2**30, requant.multiplier),
            shift=np.where(is_huge, 0, requant.shift),
        )
        doubled_steps = 2 * (requant.apply(self.bias) - requant.zero_point)
        return replace(
            self,
            weights=np.where(self.is_constant[:, None], 0, self.weights),
            bias=np.where(is_huge, doubled_steps, self.bias),
            requant=halving,
        )

    def _in_32_bits(self) -> Self | None:
        """Restates a layer that rounds once with the usual requantization, or returns None.

        The usual one also rounds just once if no right shift follows it, so it can give the same
        codes.
        """
        once, constant = self.requant, self.is_constant
        if not self.rounds_once or once.zero_point:
            return None
        left = np.where(constant, 0, once.shift.clip(min=-1) + 1)
        dropped = np.where(constant, 0, left - once.shift)
        multiplier = np.where(constant, 2**29, once.multiplier >> dropped)
        bias = np.where(constant, 4 * once.apply(self.bias), self.bias)
        plain = Requant(multiplier, left, 0, once.low, once.high)
        narrow = replace(self, bias=bias, requant=plain)
        exact = constant | (multiplier << dropped == once.multiplier) & self.never_wraps
        return narrow if (exact & narrow.never_wraps).all() else None

    @property
    def channels(self) -> int:
        return len(self.weights)

    @property
    def depth(self) -> int:
        return int(self.weights.shape[1])

    @property
    def per_channel(self) -> bool:
        return bool(np.ptp(self.requant.multiplier) or np.ptp(self.requant.shift))

    @property
    def rounds_once(self) -> bool:
        return isinstance(self.requant, SingleRequant)

    @property
    def rounds_to_even(self) -> bool:
        """Whether a result can land exactly on a half, which must then round to even as in ONNX."""
        return isinstance(self.requant, EvenRequant)

    @property
    def is_plain(self) -> bool:
        """Whether the codes and the weights are int8, and the weights need no offset."""
        return (self.dtype, self.weight_bits, self.weight_offset) == (INT8, 8, 0)

    @cached_property
    def weight_offset(self) -> int:
        """The amount to subtract from the weights to make them signed numbers of `weight_bits`."""
        top, least, greatest = (
            2 ** (self.weight_bits - 1) - 1,
            self.weights.min(),
            self.weights.max(),
        )
        return 0 if -top - 1 <= least and greatest <= top else max(int(greatest), 0) - top

    @cached_property
    def offsets(self) -> Integers:
        """The bias with the input's zero point folded in."""
        return np.asarray(self.bias - self.input_zero_point * self.weights.sum(axis=1))

    @cached_property
    def range(self) -> tuple[Integers, Integers]:
        """The least and the greatest accumulator that any input can cause."""
        return accumulator_range(self.weights, self.bias, self.input_zero_point, self.dtype)

    @cached_property
    def never_wraps(self) -> NDArray[np.bool]:
        """For each channel, whether both the sum and its requantization are safe from overflow."""
        return self.requant.fits_32_bits(self.range)

    @property
    def can_overflow(self) -> bool:
        """Whether the layer needs the portable kernels, which can sum in 64 bits and saturate."""
        return not self.never_wraps.all()

    @property
    def has_wide_sums(self) -> bool:
        return self.rounds_once or self.can_overflow

    @cached_property
    def is_constant(self) -> NDArray[np.bool]:
        lowest, highest = self.requant.apply(np.stack(self.range))
        return np.asarray(lowest == highest)

    def select(self, channels: Integers) -> Self:
        """Returns the filters of just these channels, in this order."""
        requant = replace(
            self.requant,
            multiplier=self.requant.multiplier[channels],
            shift=self.requant.shift[channels],
        )
        return replace(
            self, weights=self.weights[channels], bias=self.bias[channels], requant=requant
        )
