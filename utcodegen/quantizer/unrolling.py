"""Unrolls loops of a fixed count, so that each step gets integer kernels and scales of its own."""

from collections.abc import Sequence
from dataclasses import replace

from utcodegen.ir import Graph, Node, Value
from utcodegen.ops.control import While
from utcodegen.ops.layout import Reshape
from utcodegen.passes.constants import fold_constants
from utcodegen.passes.rewriting import Replacement, Upstream, rewrite

_MOST_STEPS = 256


def unroll_loops(graph: Graph) -> Graph:
    return fold_constants(rewrite(graph, _unrolled))


def _unrolled(loop: Node, _: Upstream) -> Replacement:
    if not isinstance(loop.op, While):
        return None
    (test, body), values = loop.op.graphs, loop.inputs
    nodes: list[Node] = []
    for _step in range(_MOST_STEPS + 1):
        (condition,) = _applied(test, values).outputs
        if condition.data is None:
            break
        if not condition.data.item():
            results = zip(values, loop.outputs, strict=False)
            ends = (Node(Reshape(out.type.shape), (x,), (out,), loop.origin) for x, out in results)
            return (*nodes, *ends)
        step = _applied(body, values)
        nodes += step.nodes
        values = (*step.outputs, *values[len(step.outputs) :])
    return None


def _applied(graph: Graph, inputs: Sequence[Value]) -> Graph:
    """Copies `graph` to read `inputs`, and folds whatever becomes constant as a result."""
    copies = dict(zip(graph.inputs, inputs, strict=True))
    copies |= {out: replace(out) for node in graph.nodes for out in node.outputs}

    def copied(values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(copies.get(value, value) for value in values)

    nodes = (replace(n, inputs=copied(n.inputs), outputs=copied(n.outputs)) for n in graph.nodes)
    return unroll_loops(fold_constants(Graph(tuple(nodes), (), copied(graph.outputs))))
