"""The models that get damaged: the traps, and small pieces of the generated sweeps."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

from tests import needs
from tests.cases import SWEEPS, sweep
from utcodegen.export.tflite.encode import encode
from utcodegen.frontends.tflite.decode import decode
from utcodegen.frontends.tflite.records import ABSENT

_SHORTEST_WEIGHTS = 65


@dataclass(frozen=True)
class ModelFile:
    name: str
    suffix: str
    content: bytes

    @cached_property
    def record(self):
        return decode(self.content) if self.suffix == ".tflite" else None

    def weights(self):
        if self.suffix == ".onnx":
            graph = needs.module("onnx").load_from_string(self.content).graph
            contents = [tensor.raw_data for tensor in graph.initializer]
        else:
            graphs = self.record.subgraphs if self.record else ()
            contents = [tensor.data for graph in graphs for tensor in graph.tensors]
        return [data for data in contents if len(data) >= _SHORTEST_WEIGHTS]


def trap(random):
    return random.choice(_traps())


def generated(random):
    """Every kind of operator is as likely as any other."""
    pieces = _pieces_by_operator()
    name, model, operators = random.choice(pieces[random.choice(sorted(pieces))])
    return ModelFile(name, ".tflite", encode(excerpt(model, operators)))


@cache
def _traps():
    paths = sorted(needs.shared().glob("cases/traps/*/model.*"))
    return [ModelFile(path.parent.name, path.suffix, path.read_bytes()) for path in paths]


@cache
def _pieces_by_operator():
    pieces = {}
    for name in SWEEPS:
        model = sweep(name, 0).record()
        for operators in _connected(model):
            for kind in {operator.kind for operator in operators}:
                pieces.setdefault(kind, []).append((f"{name}/{kind}", model, operators))
    return pieces


def _connected(model):
    """The groups of operators that share computed tensors. Resources tie a whole model together."""
    if any(operator.name == "VAR_HANDLE" for operator in model.operators):
        return [model.operators]
    groups, writers = [], {}
    for index, operator in enumerate(model.operators):
        earlier = {writers[tensor] for tensor in operator.inputs if tensor in writers}
        joined = [group for group in groups if group & earlier]
        groups = [group for group in groups if group not in joined] + [{index}.union(*joined)]
        writers |= dict.fromkeys(operator.outputs, index)
    return [[model.operators[index] for index in sorted(group)] for group in groups]


def excerpt(model, operators):
    fields = "inputs", "outputs", "intermediates"
    used = sorted({i for op in operators for f in fields for i in getattr(op, f)} - {ABSENT})
    numbers = {ABSENT: ABSENT} | {old: new for new, old in enumerate(used)}

    def renumbered(record, *names):
        return replace(
            record,
            **{f: tuple(numbers[i] for i in getattr(record, f) if i in numbers) for f in names},
        )

    return replace(
        renumbered(model, "inputs", "outputs"),
        tensors=tuple(model.tensors[index] for index in used),
        operators=tuple(renumbered(operator, *fields) for operator in operators),
    )
