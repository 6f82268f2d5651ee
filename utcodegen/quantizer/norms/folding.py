"""Folds the linear parts of a normalization into the layers around it, where they cost nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.ir import Array, Graph, Node, Shape, Value
from utcodegen.ops.arithmetic import Add, Mul, Sub
from utcodegen.ops.convert import Requantize
from utcodegen.ops.layout import Reshape
from utcodegen.ops.weighted.conv import Conv2D
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.passes.dead_code import remove_dead_nodes
from utcodegen.quantizer.norms.operator import Normalization
from utcodegen.quantizer.steps import Steps, real_constant

# A difference below this share of the largest gain is a rounding error that recognition left.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class _Tail:
    """The nodes after a normalization that together compute `activation(y * gain + offset)`.

    `gain` and `offset` have the shape of the normalization's output `y`.
    """

    nodes: tuple[Node, ...]
    gain: Array
    offset: Array
    activation: Activation = Activation.NONE


class _Editor:
    def __init__(self, graph: Graph) -> None:
        self.changes: dict[Node, tuple[Node, ...]] = {}
        self.producers = {out: node for node in graph.nodes for out in node.outputs}
        # None stands for the caller of the model, who reads its results.
        self.readers: dict[Value, list[Node | None]] = defaultdict(list)
        for value in graph.results:
            self.readers[value].append(None)
        for node in graph.nodes:
            for x in node.inputs:
                self.readers[x].append(node)

    def final_readers(self, value: Value) -> Iterator[Node | None]:
        """Yields the nodes that read `value`, looking through any reshapes."""
        for node in self.readers[value]:
            if node and isinstance(node.op, Reshape):
                yield from self.final_readers(node.outputs[0])
            else:
                yield node

    def mixes_channels(self, layer: Node | None) -> bool:
        """Whether the layer's filters each read all channels, and its weights are its own.

        Shared weights are not changed, so that they are still stored once.
        """
        if not (layer and isinstance(layer.op, Conv2D | FullyConnected)):
            return False
        x, weights, _ = layer.inputs
        is_grouped = isinstance(layer.op, Conv2D) and x.type.shape[-1] != weights.type.shape[-1]
        return not is_grouped and len(self.readers[weights]) == 1

    def parameters(self, layer: Node) -> tuple[Array, Array]:
        _, weights, bias = self.changes.get(layer, (layer,))[0].inputs
        assert weights.data is not None and bias.data is not None
        return weights.data.astype(np.float64), bias.data.ravel().astype(np.float64)

    def set_parameters(self, layer: Node, filters: Array, offsets: Array) -> None:
        x, weights, bias = layer.inputs
        inputs = x, real_constant(weights.name, filters), real_constant(bias.name, offsets)
        self.changes[layer] = (replace(layer, inputs=inputs),)


def fold_normalizations(graph: Graph) -> Graph:
    editor = _Editor(graph)
    for node in graph.nodes:
        if isinstance(op := node.op, Normalization):
            if op.centres and _centre_in_layer_before(op, node.inputs[0], editor):
                op = replace(op, centres=False)
            tail = _tail(node, editor)
            tail = _scale_in_layers_after(tail, editor) or tail
            editor.changes |= dict.fromkeys(tail.nodes, ())
            editor.changes[node] = _rebuilt(node, op, tail)
    nodes = (new for node in graph.nodes for new in editor.changes.get(node, (node,)))
    return remove_dead_nodes(replace(graph, nodes=tuple(nodes)))


def _centre_in_layer_before(op: Normalization, x: Value, editor: _Editor) -> bool:
    """Makes the preceding layer subtract the row's mean, if it can. Returns whether it did.

    A layer's output has a mean of 0 across channels if its filters sum to 0, and its biases too.
    """
    shape, layer = x.type.shape, editor.producers.get(x)
    while layer and isinstance(layer.op, Reshape):
        layer = editor.producers.get(layer.inputs[0])
    if not (layer and isinstance(layer.op, Conv2D | FullyConnected)):
        return False
    out = layer.outputs[0]
    if not (
        editor.mixes_channels(layer)
        and layer.op.activation is Activation.NONE
        and len(list(editor.final_readers(out))) == 1
        and op.axes == (len(shape) - 1,)
        and shape[-1:] == out.type.shape[-1:]
    ):
        return False
    filters, offsets = editor.parameters(layer)
    editor.set_parameters(layer, filters - filters.mean(axis=0), offsets - offsets.mean())
    return True


def _tail(norm: Node, editor: _Editor) -> _Tail:
    shape = norm.outputs[0].type.shape
    tail = _Tail((norm,), np.ones(shape), np.zeros(shape))
    while tail.activation is Activation.NONE:
        (y,) = tail.nodes[-1].outputs
        node, *others = editor.readers[y]
        if others or not node or node.outputs[0].type.size != y.type.size:
            break
        op, constants = node.op, [x.data for x in node.inputs if x.data is not None]
        if isinstance(op, Requantize):
            tail = replace(tail, activation=op.activation)
        elif constants and (
            isinstance(op, Add | Mul) or (isinstance(op, Sub) and node.inputs[0] is y)
        ):
            term = np.broadcast_to(constants[0], node.outputs[0].type.shape).reshape(shape)
            gain = tail.gain * term if isinstance(op, Mul) else tail.gain
            tail = _Tail(tail.nodes, gain, op.plain(tail.offset, term), op.activation)
        elif not isinstance(op, Reshape):
            break
        tail = replace(tail, nodes=(*tail.nodes, node))
    return tail


def _scale_in_layers_after(tail: _Tail, editor: _Editor) -> _Tail | None:
    """Folds the tail's gain and offset into the layers that read it, and returns what is left.

    It changes nothing and returns None unless every one of those layers can take them.
    """
    layers = list(editor.final_readers(tail.nodes[-1].outputs[0]))
    if tail.activation is not Activation.NONE or not all(map(editor.mixes_channels, layers)):
        return None
    changes = []
    for layer in filter(None, layers):
        filters, offsets = editor.parameters(layer)
        gain, offset = (
            _compact(terms.reshape(-1, filters.shape[-1]), tail.gain)
            for terms in (tail.gain, tail.offset)
        )
        # A convolution pads with 0 after the offset is added. Once the offset is folded, the
        # padding would get the offset too.
        pads = isinstance(layer.op, Conv2D) and layer.op.window.leaves(
            *layer.inputs[0].type.shape[1:3]
        )
        if len(gain) > 1 or len(offset) > 1 or (pads and offset.any()):
            return None
        shifts = (filters * offset).reshape(len(filters), -1).sum(axis=1)
        changes.append((layer, filters * gain, offsets + shifts))
    for change in changes:
        editor.set_parameters(*change)
    return _Tail(tail.nodes, np.ones_like(tail.gain), np.zeros_like(tail.offset))


def _rebuilt(norm: Node, op: Normalization, tail: _Tail) -> tuple[Node, ...]:
    """Returns the nodes that replace a normalization and its tail.

    A gain that is constant along each row is merged into the division, and so applied once a row.
    """
    gain, offset = _compact(tail.gain, tail.gain), _compact(tail.offset, tail.gain)
    step = Steps(replace(norm, outputs=tail.nodes[-1].outputs))
    if _is_flat(gain, op.axes):
        y = step(replace(op, gain=np.where(abs(gain - 1) < _ROUNDING, 1, gain)), *norm.inputs)
    else:
        y = step(Mul(), step(op, *norm.inputs), gain)
    y = step(Add(), y, offset) if offset.any() else y
    y = y if tail.activation is Activation.NONE else step(Requantize(tail.activation), y)
    if y.type.shape != (shape := tail.nodes[-1].outputs[0].type.shape):
        step(Reshape(shape), y)
    return step.replacement() or ()


def _is_flat(terms: Array, axes: Shape) -> bool:
    return all(terms.shape[axis] == 1 for axis in axes)


def _compact(terms: Array, gain: Array) -> Array:
    """Shrinks the axes along which `terms` is constant to length 1. Rounding noise becomes 0."""
    rounding = _ROUNDING * np.abs(gain).max()
    for axis in range(terms.ndim):
        mean = terms.mean(axis, keepdims=True)
        terms = mean if np.abs(terms - mean).max() <= rounding else terms
    return terms if np.abs(terms).max() > rounding else np.zeros((1,) * terms.ndim)
