"""A .tflite file as plain data, exactly as stored and not yet checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Option = int | float | str | bytes | tuple[int, ...] | tuple[float, ...]

ABSENT = -1  # in place of an optional tensor's index


@dataclass(frozen=True)
class TensorRecord:
    name: str
    type: str  # the schema's name, such as INT8
    shape: tuple[int, ...]
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    quantized_dimension: int = 0
    data: bytes = b""
    is_variable: bool = False
    is_sparse: bool = False
    signature: tuple[int, ...] = ()  # the shape with -1 where it is free, if it is anywhere
    refusal: str = ""  # why it cannot be used, if it has a field that is not honoured


@dataclass(frozen=True)
class OperatorRecord:
    name: str  # the schema's name, such as CONV_2D
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options_table: str = ""  # such as Conv2DOptions
    # By accessor, such as StrideW, or by key for a custom operator.
    options: Mapping[str, Option] = field(default_factory=dict)
    custom_code: str = ""
    intermediates: tuple[int, ...] = ()
    version: int = 1  # only written: a reader goes by the types and the options
    refusal: str = ""  # as for a tensor

    @property
    def kind(self) -> str:
        return self.custom_code if self.name == "CUSTOM" else self.name


@dataclass(frozen=True)
class ModelRecord:
    """A subgraph. The main one, number 0, also holds the others."""

    tensors: tuple[TensorRecord, ...]
    operators: tuple[OperatorRecord, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    others: tuple["ModelRecord", ...] = ()
    signatures: Mapping[str, int] = field(default_factory=dict)  # the subgraph of each key
    description: str = ""  # of the file, which names what wrote it

    @property
    def subgraphs(self) -> tuple["ModelRecord", ...]:
        return (self, *self.others)

    @property
    def references(self) -> list[int]:
        """The index of a tensor for each time that it is named."""
        used = (i for op in self.operators for i in (*op.inputs, *op.outputs, *op.intermediates))
        return [*self.inputs, *self.outputs, *(index for index in used if index != ABSENT)]
