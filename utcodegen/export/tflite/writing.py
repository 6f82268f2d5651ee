"""The interface through which a writer adds tensors and operators to a subgraph."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from utcodegen.export.tflite.micro_kernels import require_micro_kernel
from utcodegen.export.tflite.versions import version
from utcodegen.frontends.tflite.records import (
    ABSENT,
    ModelRecord,
    OperatorRecord,
    Option,
    TensorRecord,
)
from utcodegen.ir import INT32, Array, Graph, Shape, TensorType, Value
from utcodegen.quant import cast, pack


class Subgraph:
    """A subgraph under construction. `nest` writes another subgraph and returns its index."""

    def __init__(self, nest: Callable[[Graph], int]) -> None:
        self.nest = nest
        self.operators: list[OperatorRecord] = []
        self._tensors: list[TensorRecord] = []
        self._indices: dict[Hashable, int] = {}
        self._names: set[str] = set()

    def tensor(self, value: Value) -> int:
        """Returns the index of the value's tensor, adding it if new. Equal constants share one."""
        key = value if value.data is None else (value.type, value.data.tobytes())
        if key not in self._indices:
            self._indices[key] = len(self._tensors)
            name = value.name
            while not name or name in self._names:
                name += f"_{len(self._tensors)}"
            self._names.add(name)
            self._tensors.append(_record(name, value))
        return self._indices[key]

    def declare(self, value: Value, *, kind: str = "", is_variable: bool = False) -> None:
        """Sets what a Value cannot express: a special tensor type, or that it is a variable."""
        index = self.tensor(value)
        plain = self._tensors[index]
        self._tensors[index] = replace(plain, type=kind or plain.type, is_variable=is_variable)

    def add(
        self,
        name: str,
        inputs: Sequence[Value | None],
        outputs: Sequence[Value],
        table: str = "",
        /,
        **options: Option,
    ) -> None:
        """Adds an operator. `table` names its table of options, without the suffix "Options"."""
        require_micro_kernel(name, inputs, outputs)
        operator = OperatorRecord(
            name,
            tuple(ABSENT if value is None else self.tensor(value) for value in inputs),
            tuple(map(self.tensor, outputs)),
            table and f"{table}Options",
            options,
        )
        self.operators.append(replace(operator, version=version(operator, self._tensors)))

    def reshape(self, x: Value, out: Value) -> None:
        self.add("RESHAPE", (x, integers(out.type.shape)), (out,))

    def reshaped(self, x: Value, shape: Shape) -> Value:
        if x.type.shape == shape:
            return x
        self.reshape(x, out := like(x, shape))
        return out

    def record(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> ModelRecord:
        taken, given = (tuple(map(self.tensor, values)) for values in (inputs, outputs))
        return ModelRecord(tuple(self._tensors), tuple(self.operators), taken, given)


def like(value: Value, shape: Shape | None = None) -> Value:
    """Returns a new value with the same type and scale, and optionally another shape."""
    return Value(value.name, value.type if shape is None else replace(value.type, shape=shape))


def constant(data: Array, kind: TensorType) -> Value:
    return Value("", replace(kind, shape=data.shape), data.astype(kind.dtype))


def integers(numbers: ArrayLike) -> Value:
    return constant(np.array(numbers), TensorType(INT32, ()))


def _record(name: str, value: Value) -> TensorRecord:
    kind, coding, data = value.type, value.type.quantization, b""
    if value.data is not None:
        data = (pack(cast(value.data, "int4")) if kind.packed_bits else value.data).tobytes()
    plain = TensorRecord(name, kind.element_name.upper(), kind.shape, data=data)
    if not coding:
        return plain
    return replace(
        plain,
        scales=tuple(map(float, coding.scales)),
        zero_points=coding.zero_points,
        quantized_dimension=coding.axis,
    )
