"""Turns a transposed convolution into an ordinary one, whose results are then interleaved.

Along each axis, the outputs that are a stride apart form a phase: at stride 2, the even outputs are
one phase and the odd outputs the other. All outputs of a phase use the same few taps of the filter.
So each phase is a short convolution at stride 1, and gets output channels of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from utcodegen.ir import FLOAT32, Array, Graph, Node, Slide, Value, Window
from utcodegen.ops.strided import picking, positions, regular_picking
from utcodegen.ops.weighted.conv import Conv2D
from utcodegen.ops.weighted.transpose_conv import TransposeConv2D
from utcodegen.passes.rewriting import Replacement, Upstream, resized, rewrite


@dataclass(frozen=True, eq=False)
class _Phases:
    """The phases of one axis. Output `o` has the step and phase `divmod(o + skipped, stride)`."""

    taps: Array  # [phase, new tap] gives the original tap, or the filter's size for a zero
    slide: Slide
    skipped: int

    @classmethod
    def of(cls, forward: Slide, in_length: int, out_length: int) -> Self:
        """Returns the cheaper split: skipping outputs can save a tap, but add a step and a copy."""
        choices = (
            cls._skipping(skipped, forward, in_length, out_length)
            for skipped in (0, forward.before % forward.stride)
        )
        return min(choices, key=lambda c: c.slide.size * c.slide.positions(in_length))

    @classmethod
    def _skipping(cls, skipped: int, forward: Slide, in_length: int, out_length: int) -> Self:
        stride, padding = forward.stride, forward.before - skipped
        behind, ahead = (forward.size - 1 - padding) // stride, (stride - 1 + padding) // stride
        taps = np.arange(stride)[:, None] + padding - stride * np.arange(-behind, ahead + 1)
        steps = -(-(out_length + skipped) // stride)
        slide = Slide(behind + 1 + ahead, before=behind, after=max(steps - in_length + ahead, 0))
        return cls(
            np.where((taps < 0) | (taps >= forward.size), forward.size, taps), slide, skipped
        )


def split_into_phases(graph: Graph) -> Graph:
    def rule(node: Node, _: Upstream) -> Replacement:
        return tuple(_split(node.op, node)) if isinstance(node.op, TransposeConv2D) else None

    return rewrite(graph, rule)


def _split(op: TransposeConv2D, node: Node) -> Iterator[Node]:
    (x, weights, bias), (out,) = node.inputs, node.outputs
    assert weights.data is not None and bias.data is not None
    batch, height, width, depth = x.type.shape
    down = _Phases.of(op.window.vertical, height, op.size[0])
    across = _Phases.of(op.window.horizontal, width, op.size[1])
    window, block = Window(down.slide, across.slide), (len(down.taps), len(across.taps))
    steps, phases = window.output_size(height, width), block[0] * block[1]

    zero = 0 if weights.type.dtype == FLOAT32 else weights.type.zero_point
    with_zeros = np.pad(weights.data, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=zero)
    by_phase = with_zeros[:, down.taps][:, :, :, across.taps].transpose(1, 3, 0, 2, 4, 5)
    constants = (
        _for_phases(weights, by_phase.reshape(-1, *window.size, depth), phases),
        _for_phases(bias, np.tile(bias.data.ravel(), phases), phases),
    )

    result = resized(out, (batch, *steps, phases * bias.type.size))
    conv = Conv2D(
        op.activation, window, rounds_to_even=op.rounds_to_even, bias_surplus=op.bias_surplus
    )
    yield Node(conv, (x, *constants), (result,), node.origin)

    picked = positions((batch, *steps, *block, bias.type.size)).transpose(0, 1, 3, 2, 4, 5)
    picked = picked.reshape(batch, steps[0] * block[0], steps[1] * block[1], -1)
    kept = np.s_[
        :, down.skipped : down.skipped + op.size[0], across.skipped : across.skipped + op.size[1]
    ]
    if not regular_picking(picked[kept], result.type):
        whole = resized(out, picked.shape)
        yield Node(picking(picked, result.type), (result,), (whole,), node.origin)
        result, picked = whole, positions(picked.shape)
    yield Node(picking(picked[kept], result.type), (result,), (out,), node.origin)


def _for_phases(constant: Value, data: Array, phases: int) -> Value:
    coding = constant.type.quantization
    if coding and len(coding.scales) > 1:
        coding = replace(
            coding, scales=coding.scales * phases, zero_points=coding.zero_points * phases
        )
    return Value(constant.name, replace(constant.type, shape=data.shape, quantization=coding), data)
