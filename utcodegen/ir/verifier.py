"""The rules that every graph obeys, checked after import and after each pass."""

from utcodegen.ir.graph import Graph, Node, Origin


class UnsupportedError(Exception):
    """One operator cannot be compiled. The front end gathers these into a single ModelError."""


class RunError(Exception):
    """An operator has no result for this data, such as an index that is out of range."""

    def __init__(self, reason: str, origin: Origin | None = None) -> None:
        super().__init__(f"{origin}: {reason}" if origin else reason)
        self.reason, self.origin = reason, origin


def require(condition: object, problem: str) -> None:
    if not condition:
        raise UnsupportedError(problem)


def verify_graph(graph: Graph, earlier: Graph | None = None) -> None:
    """Asserts that the graph is well formed.

    A failure is a bug in a front end or a pass, never in the user's model. Shape inference is slow,
    so it is skipped for nodes that are also in `earlier`, a graph that has already passed.
    """
    inferred = set(map(_identity, earlier.nodes if earlier else ()))
    defined = set(graph.sources)
    assert len(defined) == len(graph.sources), "an input is listed twice"
    for node in graph.nodes:
        for value in node.inputs:
            if value.data is None:
                assert value in defined, f"{node.origin} reads a value before it is computed"
            else:
                assert (value.data.shape, value.data.dtype) == (value.type.shape, value.type.dtype)
        if _identity(node) not in inferred:
            shapes = node.op.infer(node.input_types, node.output_types)
            for kind, shape in zip(node.output_types, shapes, strict=True):
                assert kind.shape == shape, f"{node.origin} has a stale output shape"
        for value in node.outputs:
            assert value not in defined, f"{node.origin} assigns a value for the second time"
            assert value.data is None, f"{node.origin} assigns a constant"
            defined.add(value)
    for value in graph.results:
        assert value in defined or value.data is not None, "a result is never computed"
    for state in graph.states:
        assert state.old.type == state.new.type, "a state changes its type"


def _identity(node: Node) -> object:
    return id(node.op), node.inputs, node.outputs
