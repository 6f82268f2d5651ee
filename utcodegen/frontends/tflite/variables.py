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
    """Returns the subgraphs that a run can enter, so not initializers or other signatures."""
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
    """Returns the names of the resources that a run can assign.

    None stands for a handle that comes from elsewhere, and so could name any resource.
    """
    assigned: set[Hashable] = set()
    for graph in reachable(model):
        handles = (op for op in graph.operators if op.name == "VAR_HANDLE")
        names = {op.outputs: resource_name(op) for op in handles}
        writes = (op for op in graph.operators if op.name == "ASSIGN_VARIABLE")
        assigned.update(names.get(op.inputs[:1]) for op in writes)
    return assigned


def blank(name: str, kind: TensorType) -> Value:
    """Returns a constant of real zeros, for a variable that nothing has initialized."""
    fill = np.array(kind.zero_point).astype(kind.dtype)
    return Value(name, kind, np.broadcast_to(fill, kind.shape))


class Variables:
    """Follows each variable from one assignment to the next, so the graph needs no side effects."""

    def __init__(self) -> None:
        self.initial: dict[Hashable, Value] = {}  # each variable's constant value after a reset
        self.old: dict[Hashable, Value] = {}  # each variable's value at the start of a run
        self.current: dict[Hashable, Value] = {}

    def read(self, key: Hashable, initial: Value) -> Value:
        """Returns a variable's current value. `initial` is used only if it has no initial value."""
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
    return constant.data.copy()  # a blank constant is only a broadcast view
