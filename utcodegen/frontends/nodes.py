"""The nodes of a graph under construction."""

from collections.abc import Sequence
from dataclasses import replace

from utcodegen.frontends.shapes import require_usable_shape
from utcodegen.ir import Node, Op, Origin, RunError, Types, UnsupportedError, Value
from utcodegen.reference import evaluate, spend_on


class NodeList(list[Node]):
    def add(
        self, op: Op, operands: Sequence[Value], outputs: Sequence[Value], origin: Origin
    ) -> tuple[Value, ...]:
        """Adds a node and returns its results, which are like `outputs` but with inferred shapes.

        If every operand is a constant, the node is evaluated at once and the results are constants.
        A later operator can then take its shape or its weights from them.
        """
        declared: Types = tuple(value.type for value in outputs)
        shapes = op.infer(tuple(value.type for value in operands), declared)
        results = []
        for value, shape in zip(outputs, shapes, strict=True):
            require_usable_shape(shape, value.name)
            results.append(Value(value.name, replace(value.type, shape=shape)))
        node = Node(op, tuple(operands), tuple(results), origin)
        known = [value.data for value in operands if value.data is not None]
        if len(known) < len(operands):
            spend_on(node)
            self.append(node)
            return node.outputs
        try:
            contents = evaluate(node, known)
        except RunError as error:
            raise UnsupportedError(error.reason) from None
        return tuple(replace(v, data=data) for v, data in zip(results, contents, strict=True))
