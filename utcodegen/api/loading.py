"""Reads a model's file, to compile it or to describe it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from utcodegen.api.custom import CustomOperator, custom_reader
from utcodegen.driver.model import Model
from utcodegen.errors import InputError
from utcodegen.frontends import Choice, Imported, read_model
from utcodegen.report.data import Inspection
from utcodegen.report.describe import inspection

PathLike = str | os.PathLike[str]


class LoadOptions(TypedDict, total=False):
    """The keyword arguments that `load` and `inspect` share."""

    input_shapes: Mapping[int, Sequence[int]]  # by the input's position
    custom_ops: Iterable[CustomOperator]
    signature: str | None  # which signature to take, if a TFLite file has several


def _read(path: PathLike, options: LoadOptions, only_describes: bool) -> Imported:
    if unknown := options.keys() - LoadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    shapes = {i: tuple(map(int, shape)) for i, shape in options.get("input_shapes", {}).items()}
    if any(n < 1 for shape in shapes.values() for n in shape):
        raise InputError("each size in an input shape must be at least 1")
    custom = {operator.name: custom_reader(operator) for operator in options.get("custom_ops", ())}
    return read_model(Path(path), Choice(shapes, options.get("signature"), only_describes), custom)


def load(path: PathLike, **options: Unpack[LoadOptions]) -> Model:
    """Reads a model from an .onnx or .tflite file, or from a C array in a source file.

    `input_shapes` sets the free sizes of inputs, by their position. `custom_ops` supplies
    `CustomOperator`s, and `signature` picks one of a TFLite file's signatures. If the model cannot
    be compiled, a ModelError lists everything in it that is unsupported.
    """
    imported = _read(path, options, only_describes=False)
    return Model(Path(path), imported.graph(), imported.subgraph)


def inspect(path: PathLike, **options: Unpack[LoadOptions]) -> Inspection:
    """Describes a model's inputs, outputs and layers. It takes the same options as `load`.

    Unsupported operators are listed in the result, and raise no error. If a file has several
    signatures and none is given, the first is described, and the notes list them all.
    """
    imported = _read(path, options, only_describes=True)
    problems = [(problem.origin, problem.reason) for problem in imported.problems]
    described = inspection(imported.partial, problems)
    return replace(described, notes=imported.notes + described.notes)


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)
