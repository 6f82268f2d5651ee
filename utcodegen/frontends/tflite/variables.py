"""What a model remembers between runs: variable tensors, resources and operators' own state."""

from collections.abc import Hashable

import numpy as np

from utcodegen import limits
from utcodegen.frontends.tflite.records import ModelRecord, OperatorRecord
from utcodegen.ir import Array, State, TensorType, Value

_CALLS = [f"{part}SubgraphIndex" for part in ("Then", "Else", "Cond", "Body", "Decomposition")]


def resource_name(handle: OperatorRecord) -> Hashable:
    return "resource", handle.options.get("Container", ""), handle.options.get("SharedName", "")


def reachable(model: ModelRecord) -> list[ModelRecord]:
    """The subgraphs that a run can enter: not the initializers, nor other signatures."""
    subgraphs, numbers, pending = model.subgraphs, {0}, [model]
    for graph in pending:
        for operator in graph.operators:
            for number in map(operator.options.get, _CALLS):
                if (
                    isinstance(number, int)
                    and 0 < number < len(subgraphs)
                    and number not in numbers
                ):
                    numbers.add(number)
                    pending.append(subgraphs[number])
    return pending


def assigned_resources(model: ModelRecord) -> set[Hashable]:
    """Those that a run can change. None stands for a handle from elsewhere, which could be any."""
    assigned: set[Hashable] = set()
    for graph in reachable(model):
        handles = (op for op in graph.operators if op.name == "VAR_HANDLE")
        names = {op.outputs: resource_name(op) for op in handles}
        writes = (op for op in graph.operators if op.name == "ASSIGN_VARIABLE")
        assigned.update(names.get(op.inputs[:1]) for op in writes)
    return assigned


def blank(name: str, kind: TensorType) -> Value:
    """Zeros, for a variable that nothing has initialized."""
    fill = np.array(kind.zero_point).astype(kind.dtype)
    return Value(name, kind, np.broadcast_to(fill, kind.shape))


class Variables:
    """Follows each variable from one assignment to the next, so the graph needs no side effects."""

    def __init__(self) -> None:
        self.initial: dict[Hashable, Value] = {}  # constants
        self.old: dict[Hashable, Value] = {}  # as a run finds them
        self.current: dict[Hashable, Value] = {}

    def read(self, key: Hashable, initial: Value) -> Value:
        """`initial` counts only if the variable has no initial value yet."""
        if key not in self.old:
            initial = self.initial.setdefault(key, initial)
            limits.FOLDING.spend(initial.type.size)
            self.old[key] = Value(initial.name, initial.type)
        return self.current.get(key, self.old[key])

    def states(self) -> tuple[State, ...]:
        return tuple(
            State(old, self.current.get(key, old), _contents(self.initial[key]))
            for key, old in self.old.items()
        )


def _contents(constant: Value) -> Array:
    assert constant.data is not None
    return constant.data.copy()  # a blank one has no memory of its own
