"""A model that has been read and found compilable."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from utcodegen.custom import CustomOperator, custom_reader
from utcodegen.errors import InputError
from utcodegen.frontends import Choice, Imported, read_model
from utcodegen.ir import Graph
from utcodegen.report.data import Inspection, TensorInfo
from utcodegen.report.describe import inspection, tensor_info

PathLike = str | os.PathLike[str]


class Model:
    """Made by `load`. Every function that takes a Model also takes the path of one."""

    def __init__(self, path: Path, graph: Graph, subgraph: int = 0) -> None:
        self._path, self._graph = path, graph
        self._subgraph = subgraph  # of a TFLite file, which its signature chose

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(tensor_info, self._graph.inputs))

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return tuple(map(tensor_info, self._graph.outputs))


class LoadOptions(TypedDict, total=False):
    """The keyword arguments that `load` and `inspect` share."""

    input_shapes: Mapping[int, Sequence[int]]  # by the input's position
    custom_ops: Iterable[CustomOperator]
    signature: str | None  # the key of one, for a TFLite file that has several


def _read(path: PathLike, options: LoadOptions, only_describes: bool) -> Imported:
    if unknown := options.keys() - LoadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    shapes = {i: tuple(map(int, shape)) for i, shape in options.get("input_shapes", {}).items()}
    if any(n < 1 for shape in shapes.values() for n in shape):
        raise InputError("each size in an input shape must be at least 1")
    custom = {operator.name: custom_reader(operator) for operator in options.get("custom_ops", ())}
    return read_model(Path(path), Choice(shapes, options.get("signature"), only_describes), custom)


def load(path: PathLike, **options: Unpack[LoadOptions]) -> Model:
    """Reads an .onnx or .tflite file, or a C array. ModelError lists all that is unsupported."""
    imported = _read(path, options, only_describes=False)
    return Model(Path(path), imported.graph(), imported.subgraph)


def inspect(path: PathLike, **options: Unpack[LoadOptions]) -> Inspection:
    """Describes a model. Unsupported operators are listed, not raised.

    Of several signatures it describes the first, unless given one, and its notes list them all.
    """
    imported = _read(path, options, only_describes=True)
    problems = [(problem.origin, problem.reason) for problem in imported.problems]
    described = inspection(imported.partial, problems)
    return replace(described, notes=imported.notes + described.notes)


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)
