"""What a front end is asked for, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from utcodegen.errors import ModelError
from utcodegen.ir import Graph, Origin, Shape
from utcodegen.support.text import counted, printable

_MOST_LISTED = 50


@dataclass(frozen=True)
class Choice:
    """What to read of a file."""

    input_shapes: Mapping[int, Shape]
    signature: str | None
    only_describes: bool  # in which case a file of several signatures needs none chosen


@dataclass(frozen=True)
class Problem:
    """Why one operator cannot be compiled."""

    origin: Origin
    reason: str

    def __str__(self) -> str:
        name = f' "{printable(self.origin.name)}"' if self.origin.name else ""
        return f"{self.origin}{name}: {self.reason}"


@dataclass(frozen=True)
class Imported:
    """With problems, `partial` lacks those nodes: it can be described but not run."""

    partial: Graph
    problems: tuple[Problem, ...]
    advice: str  # what to do about the problems
    subgraph: int = 0  # of a TFLite file, which the signature chose
    notes: tuple[str, ...] = ()  # about the file

    def graph(self) -> Graph:
        if self.problems:
            count = len(self.problems)
            heading = f"{counted(count, 'operator')} cannot be compiled:"
            lines = [f"  {problem}" for problem in self.problems[:_MOST_LISTED]]
            if count > _MOST_LISTED:
                lines.append(f"  and {count - _MOST_LISTED} more, which `utcodegen inspect` lists")
            raise ModelError("\n".join([heading, *lines, self.advice]).rstrip())
        return self.partial
