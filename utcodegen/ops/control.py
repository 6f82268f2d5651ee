"""Operators that run other graphs."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from utcodegen import limits
from utcodegen.ir import (
    BOOL,
    Array,
    Graph,
    Op,
    RunError,
    Shape,
    Tensors,
    Types,
    Value,
    Work,
    require,
)
from utcodegen.reference import run_subgraph


@dataclass(frozen=True)
class ControlFlow(Op):
    """An operator that holds two subgraphs, which have no state and take the same inputs."""

    graphs: tuple[Graph, Graph]

    @abstractmethod
    def steer(self, inputs: Sequence[Array]) -> Sequence[Array]: ...

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        return tuple(value.type.shape for value in self.graphs[1].outputs)

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        return tuple(self.steer([x.data for x in inputs]))

    def macs(self, inputs: Types, outputs: Types) -> int:
        """Returns the MACs of the more expensive graph, run once. `report.macs` counts loops."""
        return max(sum(node.macs() for node in graph.nodes) for graph in self.graphs)

    def work(self, inputs: Types, outputs: Types) -> Work:
        """Counts one step, since the nodes of the subgraphs are counted as they run."""
        return Work(1, 0)


@dataclass(frozen=True)
class If(ControlFlow):
    """Runs the first graph if the first input is true, and else the second, on the other inputs."""

    def steer(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return run_subgraph(self.graphs[0 if inputs[0].item() else 1], inputs[1:])


@dataclass(frozen=True)
class While(ControlFlow):
    """Runs the second graph while the first gives true. Its outputs replace the leading inputs."""

    def steer(self, inputs: Sequence[Array]) -> Sequence[Array]:
        test, body = self.graphs
        count = len(body.outputs)
        for _ in range(limits.ITERATIONS + 1):
            if not run_subgraph(test, inputs)[0].item():
                return inputs[:count]
            inputs = [*run_subgraph(body, inputs), *inputs[count:]]
        raise RunError(f"the loop does not end within {limits.ITERATIONS:,} iterations")


def require_condition(values: Sequence[Value]) -> None:
    require(
        [(value.type.dtype, value.type.size) for value in values] == [(BOOL, 1)],
        "the condition must be a single bool",
    )
