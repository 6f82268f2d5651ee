"""Removes channels that are constant or that nothing reads.

The contribution of a constant channel is added to the next layer's bias. Depthwise layers, pools,
sums and reshapes pass each channel straight through, so the tensors that they link must lose the
same channels. We call such a group of tensors a bundle. Convolutions and dense layers end a bundle.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from utcodegen.fixed import INT32_MAX, Integers
from utcodegen.ir import Array, Excerpt, Graph, Node, Value
from utcodegen.ops.layout import Reshape
from utcodegen.ops.weighted.base import Weighted, sum_bounds
from utcodegen.ops.weighted.conv import Conv2D
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.passes.channel_ranges import (
    Ranges,
    channel_ranges,
    channels,
    filters_by_channel,
    keeps_channels,
    mixes_channels,
    seen_by,
)

_CHANNEL_MULTIPLE = 4  # channels stay a multiple of this, so that pixels stay word-aligned


@dataclass(eq=False)
class _Bundle:
    values: list[Value]
    needed: NDArray[np.bool]


def remove_dead_channels(graph: Graph) -> Graph:
    ranges, bundles = channel_ranges(graph), _bundles(graph)
    _mark_needed(graph, bundles, ranges)
    kept = {value: np.flatnonzero(b.needed) for value, b in bundles.items() if not b.needed.all()}
    narrowed = {value: _narrowed(value, chosen) for value, chosen in kept.items()}
    nodes = (
        _rewritten(node, kept, narrowed, ranges)
        if kept.keys() & {*node.inputs, *node.outputs}
        else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _activations(node: Node) -> tuple[Value, ...]:
    return node.inputs[:1] if isinstance(node.op, Weighted) else node.inputs


def _bundles(graph: Graph) -> dict[Value, _Bundle]:
    bundles: dict[Value, _Bundle] = {}
    fixed = [*graph.sources, *graph.results]
    for node in graph.nodes:
        linked = (*_activations(node), *node.outputs)
        for value in linked:
            bundles.setdefault(value, _Bundle([value], np.zeros(channels(value), bool)))
        fixed += (value for value in linked if value.data is not None)
        if keeps_channels(node):
            for value in linked:
                smaller, larger = sorted(
                    (bundles[value], bundles[linked[0]]), key=lambda bundle: len(bundle.values)
                )
                if smaller is not larger:
                    larger.values += smaller.values
                    bundles |= dict.fromkeys(smaller.values, larger)
        elif not (mixes_channels(node) and _bias_has_room(node)):
            fixed += linked
    for value in bundles.keys() & fixed:
        bundles[value].needed[:] = True
    return bundles


def _bias_has_room(node: Node) -> bool:
    """Returns whether the bias still fits in int32 after it absorbs any constant channels."""
    assert isinstance(node.op, Weighted)
    return bool(np.abs(sum_bounds(node.op, node.inputs)).max() <= INT32_MAX)


def _mark_needed(graph: Graph, bundles: dict[Value, _Bundle], ranges: Ranges) -> None:
    """Marks each channel that varies and that some needed filter has a nonzero weight for."""
    readers = []
    for node in filter(mixes_channels, reversed(graph.nodes)):
        least, greatest = seen_by(node, ranges)
        uses = filters_by_channel(node).any(axis=1) & (least != greatest)
        readers.append((bundles[node.inputs[0]].needed, bundles[node.outputs[0]].needed, uses))
    growing = True
    while growing:  # repeat until stable, since a residual block reads the bundle that it writes
        growing = False
        for inputs, outputs, uses in readers:
            growing |= _round_up(outputs, uses.sum(axis=1))
            wanted = uses[outputs].any(axis=0)
            growing |= bool((wanted & ~inputs).any())
            inputs |= wanted


def _round_up(needed: NDArray[np.bool], costs: Integers) -> bool:
    """Marks the cheapest spare channels as needed, to reach a multiple of `_CHANNEL_MULTIPLE`.

    Returns whether it marked any. Like all channels that stay, they must be computed in full, so
    they may make more input channels needed.
    """
    spare = np.flatnonzero(~needed)
    missing = -np.count_nonzero(needed) % _CHANNEL_MULTIPLE if needed.any() else _CHANNEL_MULTIPLE
    added = spare[np.argsort(costs[spare], kind="stable")[:missing]]
    needed[added] = True
    return bool(len(added))


def _narrowed(value: Value, chosen: Integers) -> Value:
    kind = replace(value.type, shape=(*value.type.shape[:-1], len(chosen)))
    return Value(value.name, kind, excerpt=Excerpt(value, tuple(chosen.tolist())))


def _rewritten(
    node: Node, kept: dict[Value, Integers], narrowed: dict[Value, Value], ranges: Ranges
) -> Node:
    op = node.op
    inputs = tuple(narrowed.get(value, value) for value in node.inputs)
    outputs = tuple(narrowed.get(value, value) for value in node.outputs)
    if isinstance(op, Reshape):
        op = Reshape(outputs[0].type.shape)
    elif isinstance(op, Weighted):
        inputs = (inputs[0], *_narrowed_constants(node, op, kept, ranges))
    return replace(node, op=op, inputs=inputs, outputs=outputs)


def _narrowed_constants(
    node: Node, op: Weighted, kept: dict[Value, Integers], ranges: Ranges
) -> tuple[Value, Value]:
    (x, weights, bias), (out,) = node.inputs, node.outputs
    assert weights.data is not None and bias.data is not None and weights.type.quantization
    rows = kept.get(out, np.arange(channels(out)))
    data, offsets = weights.data.take(rows, op.channel_axis), bias.data.ravel()[rows]
    if isinstance(op, Conv2D | FullyConnected) and x in kept:
        filters = filters_by_channel(node)[rows]
        # A removed channel is either constant, or has only zero weights in the needed filters.
        least, greatest = seen_by(node, ranges)
        constants = np.where(least == greatest, least, 0)
        constants[kept[x]] = 0
        offsets = offsets + filters.sum(axis=1) @ constants
        data = filters[:, :, kept[x]].reshape(*data.shape[:-1], -1)

    quantization = weights.type.quantization
    if len(quantization.scales) > 1:
        scales = tuple(quantization.scales[row] for row in rows)
        quantization = replace(quantization, scales=scales, zero_points=(0,) * len(rows))

    def constant(old: Value, array: Array) -> Value:
        kind = replace(
            old.type, shape=array.shape, quantization=quantization if old is weights else None
        )
        return Value(old.name, kind, array.astype(kind.dtype))

    return constant(weights, data), constant(bias, offsets)
