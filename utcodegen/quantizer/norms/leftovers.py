"""Finds normalizations that were not recognized, such as one whose gain is computed.

They have no integer form that is accurate for rows of small values, so the nodes from their squares
to their division stay float.
"""

from collections.abc import Mapping

from utcodegen.ir import FLOAT32, Graph, Node, Value
from utcodegen.ops.arithmetic import Arithmetic, Div, Mul, SquaredDifference
from utcodegen.ops.binary import Combine
from utcodegen.ops.convert import Requantize
from utcodegen.ops.layout import Reshape
from utcodegen.ops.reduce import Sum
from utcodegen.ops.strided import Strided
from utcodegen.ops.unary import Unary

_DEEPEST = 10  # the most nodes between a square and the division


def unmatched_divisions(graph: Graph) -> set[Node]:
    producers = {out: node for node in graph.nodes for out in node.outputs}
    found: set[Node] = set()
    factors: set[Value] = set()  # tensors that grow as the values of a row shrink
    for node in graph.nodes:
        op, (out, *_) = node.op, node.outputs
        if out.type.dtype != FLOAT32:
            continue
        if op == Unary("RSQRT") or op == Combine("POW") or isinstance(op, Div):
            divisor = node.inputs[1 if isinstance(op, Div) else 0]
            statistics = _from_squares(divisor, producers, _DEEPEST)
            found.update(statistics)
            factors.update([divisor] if statistics else [])
        elif not isinstance(op, Mul | Reshape | Strided):
            continue
        if factors.intersection(node.inputs):
            found.add(node)
            # The chain ends at the product with the rows themselves, whose magnitude no longer
            # depends on the row.
            others = (x for x in node.inputs if x not in factors and x.data is None)
            factors.update([] if any(x.type.size == out.type.size for x in others) else [out])
    return found


def _from_squares(
    value: Value, producers: Mapping[Value, Node], depth: int, is_summed: bool = False
) -> list[Node]:
    """Returns the nodes on the paths from a summed square to `value`, including the square."""
    node = producers.get(value)
    if not (node and depth):
        return []
    op, x = node.op, node.inputs[0]
    is_square = isinstance(op, SquaredDifference) or (isinstance(op, Mul) and x is node.inputs[1])
    if is_square and is_summed:
        return [node]
    if not isinstance(op, Arithmetic | Combine | Requantize | Reshape | Strided | Sum | Unary):
        return []
    is_summed = is_summed or isinstance(op, Sum)
    earlier = [n for x in {*node.inputs} for n in _from_squares(x, producers, depth - 1, is_summed)]
    return [*earlier, node] if earlier else []
