"""Operators, the values between them, and the graph that orders them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from utcodegen.fixed import Requant
from utcodegen.ir.types import Array, Shape, Tensors, TensorType, Types


class Work(NamedTuple):
    """What the reference does for one node, apart from reading and writing each element."""

    steps: int  # that follow one another, each a few calls of NumPy
    operations: int  # multiply-accumulates and the like


class Op(ABC):
    """The meaning of an operator. Subclasses are frozen dataclasses of its attributes."""

    # That many of the last inputs are state, and as many of the last outputs are its new values.
    state_count: ClassVar[int] = 0

    @abstractmethod
    def infer(self, inputs: Types, outputs: Types) -> tuple[Shape, ...]:
        """The output shapes, or UnsupportedError. The shapes in `outputs` are not to be trusted."""

    @abstractmethod
    def reference(self, inputs: Tensors, outputs: Types) -> tuple[Array, ...]:
        """The results by the textbook formula, in any dtype that holds them."""

    def slack(self, inputs: Tensors, result: Array) -> float | Array:
        """How far compiled code may be from a `result` that takes floating point to compute."""
        return 0.0

    def requant(self, inputs: Types, outputs: Types) -> Requant | None:
        """How the result is scaled, for an operator that ends in a requantization."""
        return None

    def macs(self, inputs: Types, outputs: Types) -> int:
        """Multiply-accumulates, padding included."""
        return 0

    def work(self, inputs: Types, outputs: Types) -> Work:
        return Work(1, self.macs(inputs, outputs))

    def describe(self) -> str:
        """The attributes that a reader of the network cares about."""
        return ""


@dataclass(frozen=True)
class Excerpt:
    """Some channels of a value of the imported graph."""

    whole: "Value"
    channels: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Value:
    """A graph input, a node's output or, when it has `data`, a constant."""

    name: str
    type: TensorType
    data: Array | None = None
    excerpt: Excerpt | None = None  # what a pass made this from, so that it can still be checked

    def __post_init__(self) -> None:
        if self.data is not None:
            self.data.flags.writeable = False


@dataclass(frozen=True)
class Origin:
    """Where in the user's file a node came from."""

    index: int
    operator: str
    name: str

    def __str__(self) -> str:
        return f"#{self.index} {self.operator}"


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    origin: Origin
    # The file's own count of MACs, where a front end has made the layer larger or has repeated it.
    file_macs: int | None = None

    @cached_property
    def input_types(self) -> Types:
        return tuple(value.type for value in self.inputs)

    @cached_property
    def output_types(self) -> Types:
        return tuple(value.type for value in self.outputs)

    @cached_property
    def elements(self) -> int:
        """That it reads and writes."""
        return sum(kind.size for kind in (*self.input_types, *self.output_types))

    @cached_property
    def work(self) -> Work:
        return self.op.work(self.input_types, self.output_types)

    def requant(self) -> Requant | None:
        real = self.outputs[0].type.dtype.kind == "f"
        return None if real else self.op.requant(self.input_types, self.output_types)

    def macs(self) -> int:
        """The multiply-accumulates that the file asks for. `work` has those that are done."""
        if self.file_macs is not None:
            return self.file_macs
        return self.op.macs(self.input_types, self.output_types)


@dataclass(frozen=True, eq=False)
class State:
    """Memory between runs: each run reads `old`, and its `new` is the next run's `old`."""

    old: Value
    new: Value
    initial: Array


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes in an order that can run. A control-flow Op holds its subgraphs as attributes."""

    nodes: tuple[Node, ...]
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    states: tuple[State, ...] = ()

    @property
    def sources(self) -> tuple[Value, ...]:
        """What exists before the first node runs, constants aside."""
        return (*self.inputs, *(state.old for state in self.states))

    @property
    def results(self) -> tuple[Value, ...]:
        """What must exist after the last node has run."""
        return (*self.outputs, *(state.new for state in self.states))
