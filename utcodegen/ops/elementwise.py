"""The base of operators that compute each element from the matching elements of their inputs."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from utcodegen.ir import (
    INT8,
    INT16,
    INT32,
    UINT8,
    Array,
    Node,
    Op,
    RunError,
    Shape,
    Tensor,
    Tensors,
    TensorType,
    Types,
    UnsupportedError,
    Value,
    require,
)
from utcodegen.ops.constraints import require_scaled, require_type
from utcodegen.support.text import shape_text

BYTES = INT8, UINT8
WORD = TensorType(INT32, ())  # the type of an intermediate result


class Elementwise(Op):
    """An elementwise operator, whose inputs broadcast as in NumPy."""

    @abstractmethod
    def check(self, inputs: Types, out: TensorType) -> None:
        """Raises UnsupportedError for types or scales that it cannot compute with."""

    @abstractmethod
    def compute(self, inputs: Tensors, out: TensorType) -> Array: ...

    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        with np.errstate(all="ignore"):
            self.check(inputs, *outputs)
        try:
            return (np.broadcast_shapes(*(x.shape for x in inputs)),)
        except ValueError:
            shapes = " and ".join(shape_text(x.shape) for x in inputs)
            raise UnsupportedError(f"shapes {shapes} do not broadcast") from None

    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        (out,) = outputs
        with np.errstate(all="ignore"):
            return (np.asarray(self.compute(inputs, out)).astype(out.dtype),)


@dataclass(frozen=True)
class Lookup(Elementwise):
    """Any function of one byte, as a table that is indexed by the input's bit pattern."""

    table: bytes
    description: str

    def check(self, inputs: Types, out: TensorType) -> None:
        require_type(inputs[0], "input", *BYTES)

    def compute(self, inputs: Tensors, out: TensorType) -> Array:
        return np.asarray(np.frombuffer(self.table, out.dtype)[inputs[0].data.view(UINT8)])

    def describe(self) -> str:
        return self.description


def every_byte(dtype: np.dtype[Any]) -> Array:
    return np.arange(256, dtype=UINT8).view(dtype)


def tabulate(node: Node, tables: Mapping[Value, Array]) -> Array | None:
    """Evaluates an elementwise node on the 256 values that `tables` gives for each input.

    Returns None unless every other input is a constant scalar and all 256 results exist.
    """
    if not isinstance(node.op, Elementwise):
        return None
    inputs = []
    for value in node.inputs:
        if value.data is not None and value.type.size == 1:
            data = np.full(256, value.data.ravel()[0])
        elif value in tables:
            data = tables[value]
        else:
            return None
        inputs.append(Tensor(replace(value.type, shape=(256,)), data))
    try:
        return node.op.reference(tuple(inputs), node.output_types)[0]
    except RunError:
        return None


def roles(inputs: Types) -> list[tuple[TensorType, str]]:
    names = ["input"] if len(inputs) == 1 else ["first input", "second input"]
    return list(zip(inputs, names, strict=True))


def require_alike(inputs: Types, *dtypes: np.dtype[Any]) -> None:
    """Requires that all inputs have the same type, which is one of `dtypes`."""
    for tensor, role in roles(inputs):
        require_type(tensor, role, *dtypes)
        dtypes = (tensor.dtype,)


def require_coded(inputs: Types, out: TensorType, symmetric_int16: bool = True) -> None:
    for tensor, role in *roles(inputs), (out, "output"):
        require_scaled(tensor, role)
        require(
            not (symmetric_int16 and tensor.dtype == INT16 and tensor.zero_point),
            f"the {role} has zero point {tensor.zero_point}; in int16 it must be 0",
        )
