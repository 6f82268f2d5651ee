"""Custom operators that the user supplies: a NumPy reference and a C++ kernel."""

import os
import re
import runpy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from utcodegen.errors import InputError
from utcodegen.frontends.tflite.reading import Operator, Reader, Reading
from utcodegen.ir import STORED_TYPES, Array, Value
from utcodegen.ops.custom import Custom
from utcodegen.report.data import TensorInfo
from utcodegen.report.describe import tensor_info
from utcodegen.support.text import printable

_IDENTIFIER = r"[A-Za-z_]\w*"


@dataclass(frozen=True)
class CustomLayer:
    """One use of a custom operator in a model, as passed to a `CustomOperator`'s functions.

    `inputs` and `outputs` describe its tensors as the file declares them, and `options` holds its
    custom options.
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    options: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class CustomOperator:
    """Tells utcodegen how to compute a custom operator. docs/custom-operators.md has an example.

    Attributes:
        name: The operator's custom code in the model.
        reference: Takes a `CustomLayer` and its input arrays, and computes its outputs in NumPy.
        header: The path of the C++ header that holds the kernel.
        kernel: The name of the kernel's struct in that header.
        parameters: Takes a `CustomLayer`, and returns the kernel's constants by their C++ names.
    """

    name: str
    reference: Callable[[CustomLayer, Sequence[Array]], Sequence[ArrayLike]]
    header: str | os.PathLike[str]
    kernel: str
    parameters: Callable[[CustomLayer], Mapping[str, ArrayLike]] = lambda _: {}


def custom_reader(operator: CustomOperator) -> Reader:
    if not re.fullmatch(f"{_IDENTIFIER}(::{_IDENTIFIER})*", operator.kernel, re.ASCII):
        raise InputError(f'the kernel "{printable(operator.kernel)}" is no C++ name; name a struct')
    try:
        header = Path(operator.header).read_text("utf-8")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot read the kernel of {operator.name}: {error}; give the path of a UTF-8 header"
        ) from error
    return Reader(partial(_read, operator, header), "any", outputs=None, custom=True)


def operators_in(path: Path) -> list[CustomOperator]:
    """Runs a Python file, and returns the CustomOperators that it assigns to variables."""
    with _blaming(str(path)):
        found = [x for x in runpy.run_path(str(path)).values() if isinstance(x, CustomOperator)]
    if not found:
        raise InputError(f"{path} assigns no utcodegen.CustomOperator to a variable; add one")
    return found


@contextmanager
def _blaming(culprit: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(
            f"{culprit} raised {type(error).__name__}: {error}; correct it (--debug shows where)"
        ) from error


def _read(operator: CustomOperator, header: str, source: Operator) -> Reading:
    operands = tuple(value for value in source.inputs if value)
    declared = (Value(source.origin.name, kind) for kind in source.outputs)
    layer = CustomLayer(
        tuple(map(tensor_info, operands)),
        tuple(map(tensor_info, declared)),
        dict(source.record.options),
    )

    def compute(inputs: Sequence[Array]) -> list[Array]:
        with _blaming(f"the reference of {operator.name}"):
            return [np.asarray(x) for x in operator.reference(layer, [x.copy() for x in inputs])]

    with _blaming(f"the parameters of {operator.name}"):
        parameters = tuple(_parameter(*item) for item in operator.parameters(layer).items())
    # Run the reference to learn the output shapes, since those in the file may be wrong.
    blanks = [np.ones(v.type.shape, v.type.dtype) if v.data is None else v.data for v in operands]
    with np.errstate(all="ignore"):
        shapes = tuple(result.shape for result in compute(blanks))
    return Custom(compute, shapes, operator.kernel, header, parameters), operands


def _parameter(name: str, value: ArrayLike) -> tuple[str, Array]:
    array = np.asarray(value)
    array = array.astype(np.float32) if array.dtype.kind == "f" else array
    if not re.fullmatch(_IDENTIFIER, name, re.ASCII) or array.dtype not in STORED_TYPES:
        raise ValueError(f"{name!r} must be a C++ name for a number or an array of numbers")
    return name, array
