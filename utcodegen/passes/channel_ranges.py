"""Finds the range of codes that each channel of each tensor can take, by interval arithmetic."""

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.ir import Graph, Node, Tensor, Value
from utcodegen.ops.arithmetic import Add
from utcodegen.ops.layout import Reshape
from utcodegen.ops.pool import Pool2D
from utcodegen.ops.reduce import Sum
from utcodegen.ops.weighted.base import Weighted, is_plain_int8
from utcodegen.ops.weighted.conv import Conv2D, DepthwiseConv2D
from utcodegen.ops.weighted.dense import FullyConnected

Ranges = dict[Value, Integers]  # two rows: each channel's least code, and its greatest


def channels(value: Value) -> int:
    return value.type.shape[-1] if value.type.shape else 1


def keeps_channels(node: Node) -> bool:
    """Returns whether output channel c depends only on channel c of the node's activations."""
    if len(node.outputs) > 1 or not is_plain_int8(node):
        return False
    op, (x, *others), (out,) = node.op, node.inputs, node.outputs
    if not (x.type.shape and out.type.shape and channels(x) == channels(out)):
        return False
    if isinstance(op, Add):
        return channels(others[0]) == channels(x) and bool(others[0].type.shape)
    if isinstance(op, Sum):
        return len(x.type.shape) - 1 not in op.axes
    return isinstance(op, DepthwiseConv2D | Pool2D | Reshape)


def mixes_channels(node: Node) -> bool:
    """Returns whether the node is an int8 layer whose filters each span all input channels."""
    if not (isinstance(node.op, Conv2D | FullyConnected) and is_plain_int8(node)):
        return False
    x, weights, _ = node.inputs
    depth = weights.type.shape[-1]
    flattens = isinstance(node.op, FullyConnected) and depth % max(channels(x), 1) == 0
    return bool(x.type.shape) and x.type.size > 0 and (depth == channels(x) or flattens)


def filters_by_channel(node: Node) -> Integers:
    """Returns the weights as [output channel, tap, input channel].

    A depthwise filter has one input channel.
    """
    x, weights, _ = node.inputs
    assert isinstance(node.op, Weighted) and weights.data is not None
    rows = node.op.filters(weights.data)
    return rows.reshape(len(rows), -1, channels(x) if mixes_channels(node) else 1)


def range_of(value: Value, ranges: Ranges) -> Integers:
    return ranges.get(value, np.repeat([[-128], [127]], channels(value), axis=1))


def seen_by(node: Node, ranges: Ranges) -> Integers:
    """Returns the range of a layer's input minus its zero point, including any padding."""
    x = node.inputs[0]
    least, greatest = range_of(x, ranges) - x.type.zero_point
    if isinstance(node.op, Conv2D | DepthwiseConv2D) and node.op.window.leaves(*x.type.shape[1:3]):
        least, greatest = least.clip(max=0), greatest.clip(min=0)
    return np.stack([least, greatest])


def channel_ranges(graph: Graph) -> Ranges:
    """Returns the ranges that can be derived. A value that is left out can take any code."""
    ranges: Ranges = {}
    for node in graph.nodes:
        if mixes_channels(node) or keeps_channels(node):
            ranges[node.outputs[0]] = _output_range(node, ranges)
    return ranges


def _output_range(node: Node, ranges: Ranges) -> Integers:
    op, x, (out,) = node.op, node.inputs[0], node.outputs
    codes = range_of(x, ranges)
    if isinstance(op, Pool2D):
        requant = node.requant()
        codes = requant.apply(codes - x.type.zero_point) if requant else codes
        return codes.clip(*op.bounds(out.type))
    if isinstance(op, Weighted):
        sums = _weighted_sums(node, seen_by(node, ranges))
    elif isinstance(op, Sum):
        sums = (codes - x.type.zero_point) * op.count(x.type)
    elif isinstance(op, Add):
        a, b = (Tensor(value.type, range_of(value, ranges)) for value in node.inputs)
        sums = op.sums(a, b)
    else:
        return codes
    requant = node.requant()
    assert requant
    return requant.apply(sums)


def _weighted_sums(node: Node, seen: Integers) -> Integers:
    filters, bias = filters_by_channel(node), node.inputs[2].data
    assert bias is not None
    rising, falling = filters.clip(min=0).sum(axis=1), filters.clip(max=0).sum(axis=1)
    if mixes_channels(node):
        return np.asarray(seen @ rising.T + seen[::-1] @ falling.T + bias.ravel())
    return np.asarray(seen * rising.T + seen[::-1] * falling.T + bias.ravel())
