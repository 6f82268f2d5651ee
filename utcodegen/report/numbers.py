"""Finds each layer's numeric ranges, both from its weights and scales and by running samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.errors import InputError
from utcodegen.fixed import Activation, SingleRequant
from utcodegen.ir import Array, Graph, Node, RunError
from utcodegen.reference import run_graph
from utcodegen.report.data import LayerNumbers
from utcodegen.report.describe import accumulators, tensor_info

# These have bounded results, so a code at an end of the range is correct and not saturation.
_BOUNDED = {"LOGISTIC", "SOFTMAX", "TANH", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1"}


@dataclass
class _Tally:
    ends: list[int]  # the codes that mean saturation
    low: float = np.inf
    high: float = -np.inf
    count: int = 0
    saturated: int = 0

    def add(self, values: Array) -> None:
        finite = values[np.isfinite(values)]
        if finite.size:
            self.low = min(self.low, float(finite.min()))
            self.high = max(self.high, float(finite.max()))
        self.count += values.size
        self.saturated += sum(int(np.count_nonzero(values == end)) for end in self.ends)


def layer_numbers(graph: Graph, samples: Iterable[Sequence[Array]]) -> tuple[LayerNumbers, ...]:
    tallies = {node: _Tally(_saturated_codes(node)) for node in graph.nodes}
    try:
        for known in run_graph(graph, samples):
            for node, tally in tallies.items():
                tally.add(known[node.outputs[0]])
    except RunError as error:
        raise InputError(f"the model has no result for a sample. {error}; correct it") from None
    return tuple(_with_tally(_by_weights(node), tally) for node, tally in tallies.items())


def _saturated_codes(node: Node) -> list[int]:
    """Returns the output codes that indicate saturation.

    They are the limits of the type, except for one that stands for 0 or for the activation's clamp.
    """
    kind = node.outputs[0].type
    if not kind.scale or kind.dtype.kind not in "iu" or node.origin.operator in _BOUNDED:
        return []
    limits = np.iinfo(kind.dtype)
    stops = 0, *getattr(node.op, "activation", Activation.NONE).value
    return [
        end
        for end in (limits.min, limits.max)
        if all(abs(stop / float(kind.scale) + kind.zero_point - end) >= 1 for stop in stops)
    ]


def _by_weights(node: Node) -> LayerNumbers:
    requant, sums = node.requant(), accumulators(node)
    multipliers = bits = headroom = None
    if requant:
        ratios = np.ldexp(requant.multiplier, requant.shift - 31)
        multipliers = float(ratios.min()), float(ratios.max())
    if requant and sums is not None:
        widths = np.array([max(~low, high).bit_length() + 1 for low, high in sums.T.tolist()])
        # A multiplier of 1 or more shifts the sum left first, within the same 32 bits.
        room = 64 if isinstance(requant, SingleRequant) else 32 - requant.shift.clip(min=0)
        bits, headroom = int(widths.max()), int((room - widths).min())
    origin, output = node.origin, tensor_info(node.outputs[0])
    return LayerNumbers(
        origin.index, origin.operator, node.op.describe(), output, multipliers, bits, headroom
    )


def _with_tally(layer: LayerNumbers, tally: _Tally) -> LayerNumbers:
    if tally.low > tally.high:
        return layer
    scale, zero_point = layer.output.scale or 1, layer.output.zero_point or 0
    return replace(
        layer,
        seen_range=(scale * (tally.low - zero_point), scale * (tally.high - zero_point)),
        saturation=tally.saturated / tally.count if layer.output.scale else None,
    )
