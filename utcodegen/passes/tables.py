"""Replaces a computation from one byte to one byte by a single lookup table."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.ir import Array, Graph, Node, Value
from utcodegen.ops.elementwise import BYTES, Lookup, every_byte, tabulate
from utcodegen.ops.layout import Reshape

_MOST_NAMED = 8  # the most earlier operators that a table's comment names


@dataclass(frozen=True)
class _Table:
    source: Value
    entries: Array
    operators: tuple[str, ...] = ()


def merge_tables(graph: Graph) -> Graph:
    """Merges elementwise operators that all depend on one 8-bit tensor.

    This covers chains, forks such as x * logistic(x), and floats between DEQUANTIZE and QUANTIZE.
    """
    # A value that has to be stored anyway starts a new table, so that no tensor lives longer.
    mergeable = _tables(graph, stored=())
    others = (node for node in graph.nodes if node not in mergeable)
    tables = _tables(graph, {*graph.results, *(x for node in others for x in node.inputs)})
    nodes = (_merged(node, tables[node]) if node in tables else node for node in graph.nodes)
    return replace(graph, nodes=tuple(nodes))


def _tables(graph: Graph, stored: Container[Value]) -> dict[Node, _Table]:
    tables: dict[Node, _Table] = {}
    known: dict[Value, _Table] = {}
    for node in graph.nodes:
        variables = [x for x in node.inputs if x.data is None]
        if not variables or not all(x in known or x.type.dtype in BYTES for x in variables):
            continue
        inputs = {x: known.get(x) or _Table(x, every_byte(x.type.dtype)) for x in variables}
        (source, *others), out = {table.source for table in inputs.values()}, node.outputs[0]
        if others or source.type.shape != out.type.shape:
            continue
        entries = tabulate(node, {x: table.entries for x, table in inputs.items()})
        if entries is not None:
            earlier = (name for table in inputs.values() for name in table.operators)
            named = [*dict.fromkeys(earlier)][-_MOST_NAMED:]
            tables[node] = _Table(source, entries, (*named, str(node.origin)))
            if out not in stored:
                known[out] = tables[node]
    return tables


def _merged(node: Node, table: _Table) -> Node:
    source, (out,) = table.source, node.output_types
    if out.dtype == source.type.dtype and np.array_equal(table.entries, every_byte(out.dtype)):
        return replace(node, op=Reshape(out.shape), inputs=(source,))
    if out.dtype.itemsize > 1 or len(table.operators) == 1:
        return node
    op = Lookup(table.entries.tobytes(), f"with {', '.join(table.operators[:-1])}")
    return replace(node, op=op, inputs=(source,))
