"""Computes at build time whatever does not depend on an input."""

from dataclasses import replace

import numpy as np

from utcodegen import limits
from utcodegen.ir import Array, Graph, Value
from utcodegen.reference import evaluate


@limits.counting(*limits.READING)
def fold_constants(graph: Graph) -> Graph:
    """Replaces each node whose inputs are all constant by its results.

    An empty tensor counts as a constant, so no kernel ever sees one.
    """
    folded: dict[Value, Value] = {}

    def current(value: Value) -> Value:
        return folded.get(value, value)

    nodes = []
    for node in graph.nodes:
        inputs = tuple(map(current, node.inputs))
        known = [data for data in map(_contents, inputs) if data is not None]
        if len(known) == len(inputs) or not any(out.size for out in node.output_types):
            for value, data in zip(node.outputs, evaluate(node, known), strict=True):
                folded[value] = replace(value, data=data)
        else:
            nodes.append(replace(node, inputs=inputs))
    return replace(
        graph,
        nodes=tuple(nodes),
        outputs=tuple(map(current, graph.outputs)),
        states=tuple(replace(state, new=current(state.new)) for state in graph.states),
    )


def _contents(value: Value) -> Array | None:
    return value.data if value.type.size else np.empty(value.type.shape, value.type.dtype)
