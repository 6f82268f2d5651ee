"""Counts the multiply-accumulates (MACs) of a model as imported, through loops and branches.

If constants decide a loop's number of iterations, all of them count. If the data does, one counts.
A branch that depends on the data counts as its more expensive side.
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

# Nodes with more elements than this work on data and not on loop counters, so they are not run.
_LARGEST_COUNTER = 64
_COUNTED: WeakKeyDictionary[Node, int] = WeakKeyDictionary()


def macs_of(node: Node) -> int:
    if not isinstance(node.op, ControlFlow):
        return node.macs()
    if node not in _COUNTED:
        _COUNTED[node] = node.macs()
        # A loop that is too long to run at all keeps the count for one iteration.
        with suppress(ModelError), limits.counting(limits.STEPS):
            _COUNTED[node], _ = _run_node(node, [value.data for value in node.inputs])
    return _COUNTED[node]


def _run_node(node: Node, inputs: _Known) -> tuple[int, _Known]:
    """Returns the node's MACs, and whichever of its outputs follow from the known inputs."""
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
