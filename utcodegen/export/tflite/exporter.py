"""Converts a graph to records, using only the operators and ranks that TFLite Micro runs."""

from dataclasses import replace

from utcodegen.errors import ModelError
from utcodegen.export.tflite.writers import WRITERS
from utcodegen.export.tflite.writing import Subgraph, constant
from utcodegen.frontends.imported import Problem
from utcodegen.frontends.tflite.records import ModelRecord
from utcodegen.frontends.tflite.tensors import HANDLE
from utcodegen.frontends.tflite.variables import blank
from utcodegen.ir import Graph, Node, State, UnsupportedError, Value, require


def export_model(graph: Graph) -> ModelRecord:
    """Returns the graph as the records of a TFLite model.

    Raises ModelError for an operator that TFLite cannot express or that TFLite Micro cannot run.
    """
    model = _Model()
    return replace(model.write(graph), others=tuple(model.others))


def can_write(node: Node) -> bool:
    """Returns whether TFLite Micro has kernels for the node. Its subgraphs are not checked."""
    try:
        _write_operators(Subgraph(lambda _: 0), node)
    except UnsupportedError:
        return False
    return True


class _Model:
    def __init__(self) -> None:
        self.others: list[ModelRecord] = []

    def write(self, graph: Graph) -> ModelRecord:
        target = Subgraph(lambda inner: self._add(self.write(inner)))
        for value in *graph.inputs, *graph.outputs:  # first, so that they keep their names
            target.tensor(value)
        inside = {x for node in graph.nodes for x in _state_of(node)}
        resources = [state for state in graph.states if state.old not in inside]
        if resources:
            first_run = Subgraph(target.nest)
            for state, handle in _handles(first_run, resources):
                initial = constant(state.initial, state.old.type)
                first_run.add("ASSIGN_VARIABLE", (handle, initial), ())
            number = self._add(first_run.record((), ()))
            target.add("CALL_ONCE", (), (), "CallOnce", InitSubgraphIndex=number)
        handles = _handles(target, resources)
        for state, handle in handles:
            target.add("READ_VARIABLE", (handle,), (state.old,))
        for node in graph.nodes:
            try:
                _write_node(target, node, graph)
            except UnsupportedError as error:
                problem = Problem(node.origin, str(error))
                raise ModelError(f"{problem}; replace that layer, or cut it off") from None
        for state, handle in handles:
            target.add("ASSIGN_VARIABLE", (handle, state.new), ())
        return target.record(graph.inputs, graph.outputs)

    def _add(self, subgraph: ModelRecord) -> int:
        self.others.append(subgraph)
        return len(self.others)


def _handles(target: Subgraph, states: list[State]) -> list[tuple[State, Value]]:
    handles = [(state, Value(f"state{number}", HANDLE)) for number, state in enumerate(states)]
    for _, handle in handles:
        target.declare(handle, kind="RESOURCE")
        target.add("VAR_HANDLE", (), (handle,), "VarHandle", Container="", SharedName=handle.name)
    return handles


def _state_of(node: Node) -> tuple[Value, ...]:
    return node.inputs[len(node.inputs) - node.op.state_count :]


def _write_node(target: Subgraph, node: Node, graph: Graph) -> None:
    for old in _state_of(node):
        start = blank(old.name, old.type).data
        require(
            any(state.old is old and (state.initial == start).all() for state in graph.states),
            "in a .tflite file, its state must start from zero and last between runs",
        )
        target.declare(old, is_variable=True)
    _write_operators(target, node)


def _write_operators(target: Subgraph, node: Node) -> None:
    writer = WRITERS.get(type(node.op))
    if writer is None:
        raise UnsupportedError("it cannot be written to a .tflite file that TFLite Micro runs")
    writer(target, node.op, node.inputs, *node.outputs[: len(node.outputs) - node.op.state_count])
