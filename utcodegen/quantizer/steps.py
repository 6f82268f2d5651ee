"""Helps to replace one node by a sequence of nodes."""

from dataclasses import dataclass, replace

import numpy as np

from utcodegen.ir import (
    FLOAT32,
    Array,
    Graph,
    Node,
    Op,
    Shape,
    Tensors,
    TensorType,
    Types,
    Value,
)
from utcodegen.passes.rewriting import Replacement, Upstream, rewrite
from utcodegen.reference import run_subgraph


def real_constant(name: str, numbers: Array | float) -> Value:
    data = np.array(numbers, FLOAT32)
    return Value(name, TensorType(FLOAT32, data.shape), data)


def constant_like(numbers: Array | float, kind: TensorType) -> Value:
    data = np.array(numbers, kind.dtype)
    return Value("", replace(kind, shape=data.shape), data)


class Steps(list[Node]):
    """The nodes that replace one node. `step(op, *inputs)` appends one and returns its result."""

    def __init__(self, original: Node) -> None:
        self._original = original

    def __call__(
        self, op: Op, *operands: Value | Array | float, kind: TensorType | None = None
    ) -> Value:
        """The result has the dtype and scale of `kind`, by default the original output's."""
        out = self._original.outputs[0]
        kind = kind or out.type
        inputs = tuple(x if isinstance(x, Value) else real_constant(out.name, x) for x in operands)
        (shape,) = op.infer(tuple(x.type for x in inputs), (kind,))
        result = Value(out.name, replace(kind, shape=shape))
        self.append(Node(op, inputs, (result,), self._original.origin))
        return result

    def replacement(self) -> Replacement:
        """Returns the nodes, with the last ones writing the original's outputs. None if empty."""
        if not self:
            return None
        outputs = self._original.outputs
        last = zip(self[-len(outputs) :], outputs, strict=True)
        return (*self[: -len(outputs)], *(replace(node, outputs=(out,)) for node, out in last))

    def composite(self) -> "Composite":
        original = self._original
        return Composite(Graph(self.replacement() or (), original.inputs, original.outputs))


@dataclass(frozen=True)
class Composite(Op):
    """Keeps the steps of a layer in one node, so that the layer is measured as a whole."""

    graph: Graph

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        return tuple(out.type.shape for out in self.graph.outputs)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        return tuple(run_subgraph(self.graph, [x.data for x in inputs]))


def inline_composites(graph: Graph) -> Graph:
    def rule(node: Node, _: Upstream) -> Replacement:
        if not isinstance(node.op, Composite):
            return None
        inner = node.op.graph
        outer = dict(zip(inner.inputs + inner.outputs, node.inputs + node.outputs, strict=True))
        return tuple(
            replace(
                step,
                inputs=tuple(outer.get(x, x) for x in step.inputs),
                outputs=tuple(outer.get(x, x) for x in step.outputs),
            )
            for step in inner.nodes
        )

    return rewrite(graph, rule)
