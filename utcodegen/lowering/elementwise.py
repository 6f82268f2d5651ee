"""Puts a function of elements into the loops that walk its tensors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.ir import TensorType
from utcodegen.lowering.functors import Functor, lookup, step
from utcodegen.lowering.layer import Layer, as_rows, row_axis
from utcodegen.lowering.loop_nest import Axis, merged, nest, steps
from utcodegen.lowering.rule import Request, Rule
from utcodegen.ops.elementwise import BYTES, every_byte, tabulate
from utcodegen.program import Call, CppType, Read, RowAccess, cpp_type

_BINARY_HEADER = "ut/kernels/binary.hpp"
_RUN = LOOP_TURN + Work(alu=4)  # moves the pointers on to the next run of the innermost loop
_TURN_BYTES = 300  # A loop is unrolled until one turn has about this much code.


def unary_calls(layer: Layer, method: str, functor: Functor, index: int = 0) -> Iterator[Call]:
    (out,) = layer.node.output_types
    reads = (Read(layer.input(index, as_rows(out.shape)), pieces=out.size),)
    for unroll in _unrollings(functor, reads, most=4):
        kernel = CppType("ut::Unary", "ut/kernels/unary.hpp", (functor.type, unroll))
        yield _call(layer, method, kernel, functor, reads, unroll, run=out.size)


def binary_calls(
    layer: Layer, method: str, functor: Functor, domain: CppType | None = None
) -> Iterator[Call]:
    """Offers calls that apply `functor` to two inputs, which may broadcast.

    If a `domain` is given, the call fails at run time unless that type accepts every element of the
    second input.
    """
    reads, axes = broadcast(layer)
    loops = merged(Axis(a.length, a.step_a, b.step_a) for a, b in zip(*axes, strict=True))
    run = loops[-1].length if loops else 1
    for unroll in _unrollings(functor, reads, most=8):
        kernel = CppType("ut::Binary", _BINARY_HEADER, (functor.type, nest(loops), unroll))
        if domain:
            kernel = CppType("ut::Checked", _BINARY_HEADER, (kernel, domain))
        call = _call(layer, method, kernel, functor, reads, unroll, run)
        yield replace(call, can_fail=bool(domain))


def broadcast(layer: Layer) -> tuple[tuple[Read, ...], list[list[Axis]]]:
    """Returns how each input is read, and its steps along one row of the output."""
    (out,) = layer.node.output_types
    axis = row_axis(out.shape)
    inner = 0 if axis is None else axis + 1
    reads, axes = [], []
    for index, x in enumerate(layer.node.input_types):
        own = (1,) * (len(out.shape) - len(x.shape)) + x.shape
        height, whole = math.prod(own[:inner]), own == out.shape
        view = layer.input(index, as_rows(own) if whole else (height, *own[inner:]))
        reads.append(Read(view, RowAccess(stride=int(height > 1)), out.size if whole else None))
        axes.append(list(map(Axis, out.shape[inner:], steps(own[inner:]))))
    return tuple(reads), axes


def or_table(rule: Rule = lambda op, layer: ()) -> Rule:
    """Wraps a rule so that it offers a lookup table where the only varying input is a byte.

    A table of bytes replaces the rule's own offers. A table with wider entries competes with them,
    and only if the output is large enough to be worth its flash.
    """

    def offer(op: Any, layer: Request) -> Iterator[Call]:
        node, (out,) = layer.node, layer.node.output_types
        index, x = max(enumerate(node.inputs), key=lambda entry: entry[1].data is None)
        table = tabulate(node, {x: every_byte(x.type.dtype)}) if x.type.dtype in BYTES else None
        if table is None or table.itemsize > 1:
            yield from rule(op, layer)
        if table is None or (table.itemsize > 1 and out.size < table.nbytes):
            return
        yield from unary_calls(layer, "table lookup", lookup(table), index)
        if out.dtype in BYTES and not np.ptp(table.view(np.uint8) - every_byte(np.dtype(np.uint8))):
            offset = step("coded", "Affine", 1, cpp_type(out.dtype), offset=int(table[0]))
            yield from unary_calls(layer, "add a constant", offset, index)

    return offer


def unary_rule(method: str, functor: Callable[[Any, TensorType, TensorType], Functor]) -> Rule:
    """Makes the rule for a function of one element.

    `functor` takes the operator and the types of its input and output.
    """

    def offer(op: Any, layer: Request) -> Iterator[Call]:
        yield from unary_calls(
            layer, method, functor(op, *layer.node.input_types, *layer.node.output_types)
        )

    return or_table(offer)


def _element_bytes(functor: Functor, reads: tuple[Read, ...]) -> int:
    """Estimates the code for one element. Each load or store may need to compute its address."""
    return round(3 * (functor.work.instructions + 2 * (len(reads) + 1)))


def _unrollings(functor: Functor, reads: tuple[Read, ...], most: int) -> set[int]:
    """Returns the unrolling with the least code, and the fastest one that is worth its flash."""
    fitting = (
        n for n in (2, 4, 8) if n <= most and n * _element_bytes(functor, reads) <= _TURN_BYTES
    )
    return {1, max(fitting, default=1)}


def _call(
    layer: Layer,
    method: str,
    kernel: CppType,
    functor: Functor,
    reads: tuple[Read, ...],
    unroll: int,
    run: int,
) -> Call:
    """Makes one offer. Its innermost loop covers `run` elements."""
    (out,) = layer.node.output_types
    accesses = Work(loads=len(reads), stores=1, alu=1)
    return layer.call(
        method,
        kernel,
        functor.params,
        reads,
        as_rows(out.shape),
        work=out.size * (functor.work + accesses + LOOP_TURN / unroll + _RUN / max(run, 1)),
        code_bytes=40 + unroll * _element_bytes(functor, reads),
    )
