"""A lowering rule offers one call for every kernel that can compute a node."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from utcodegen.lowering.backend import Backend
from utcodegen.lowering.layer import Layer
from utcodegen.program import Call


@dataclass(frozen=True)
class Request(Layer):
    """A layer, with the backends that a rule may ask for its kernels."""

    backends: Sequence[Backend]


Rule = Callable[[Any, Request], Iterable[Call]]
Rules = dict[type, Rule]  # by the class of the operator


def only_integers(rule: Rule) -> Rule:
    return lambda op, layer: rule(op, layer) if layer.node.inputs[0].type.dtype.kind != "f" else ()
