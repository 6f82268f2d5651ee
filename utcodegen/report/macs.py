"""Counts the multiply-accumulates of a model as its file has them, through loops and branches.

A loop counts every turn where constants decide how many there are, and one turn where the data
does. A branch that the data chooses counts as the more expensive side.
"""

from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from utcodegen import limits
from utcodegen.errors import ModelError
from utcodegen.ir import Array, Graph, Node, RunError
from utcodegen.ops.control import ControlFlow, If
from utcodegen.reference import evaluate

_Known = Sequence[Array | None]  # None stands for a value that depends on the model's input

_LARGEST_COUNTER = 64  # elements; larger tensors are data, which is not worth computing here
_COUNTED: WeakKeyDictionary[Node, int] = WeakKeyDictionary()


def macs_of(node: Node) -> int:
    if not isinstance(node.op, ControlFlow):
        return node.macs()
    if node not in _COUNTED:
        _COUNTED[node] = node.macs()
        # Loops that are too long to run at all keep that count of one turn.
        with suppress(ModelError), limits.counting(limits.STEPS):
            _COUNTED[node], _ = _run_node(node, [value.data for value in node.inputs])
    return _COUNTED[node]


def _run_node(node: Node, inputs: _Known) -> tuple[int, _Known]:
    """Its MACs, and those of its outputs that follow from the known inputs."""
    unknown = [None] * len(node.outputs)
    if isinstance(node.op, If):
        if (condition := inputs[0]) is not None:
            return _run_graph(node.op.graphs[0 if condition.item() else 1], inputs[1:])
        return max(_run_graph(graph, inputs[1:])[0] for graph in node.op.graphs), unknown
    if isinstance(node.op, ControlFlow):
        return _run_loop(*node.op.graphs, inputs) if node.macs() else (0, unknown)
    arrays = [array for array in inputs if array is not None]
    if len(arrays) == len(inputs) and node.elements <= _LARGEST_COUNTER:
        with suppress(RunError):
            return node.macs(), evaluate(node, arrays)
    limits.STEPS.spend(1)
    return node.macs(), unknown


def _run_graph(graph: Graph, inputs: _Known) -> tuple[int, _Known]:
    known, total = dict(zip(graph.inputs, inputs, strict=True)), 0
    for node in graph.nodes:
        macs, outputs = _run_node(node, [known.get(value, value.data) for value in node.inputs])
        known.update(zip(node.outputs, outputs, strict=True))
        total += macs
    return total, [known.get(value, value.data) for value in graph.outputs]


def _run_loop(test: Graph, body: Graph, inputs: _Known) -> tuple[int, _Known]:
    total, carried = 0, len(body.outputs)
    for turn in range(limits.ITERATIONS + 1):
        test_macs, (goes_on,) = _run_graph(test, inputs)
        if goes_on is None and turn:
            break
        total += test_macs
        if goes_on is not None and not goes_on.item():
            return total, inputs[:carried]
        body_macs, outputs = _run_graph(body, inputs)
        total, inputs = total + body_macs, [*outputs, *inputs[carried:]]
        if goes_on is None:
            break
    return total, [None] * carried
