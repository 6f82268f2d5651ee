"""Offers the kernels of `ut/micro/mve/binary.hpp`."""

import math
from collections.abc import Iterator
from dataclasses import replace

from utcodegen.cost import Work
from utcodegen.fixed import Requant
from utcodegen.ir import Shape
from utcodegen.isa.mve.packing import MVE
from utcodegen.isa.mve.scaling import Scaling, shift_words
from utcodegen.lowering.elementwise import broadcast
from utcodegen.lowering.functors import Functor
from utcodegen.lowering.layer import Layer, as_rows
from utcodegen.program import Call, CppType, Fields, Method, Spec

_HEADER = "ut/micro/mve/binary.hpp"
_CALL = Work(calls=1, loads=4, alu=14, branches=1)
# The work for four elements. A product's scaling comes on top.
_SUMS = Work(
    vector_accesses=3, gathers=1, vector_multiplies=1, vector_alu=3, branches=1, from_flash=16
)
_PRODUCTS = Work(vector_accesses=3, vector_multiplies=1, vector_alu=2, branches=1)
_TASKS = {"sum": "fitted sum", "product": "multiply"}  # by the name of the routine


def sums(layer: Layer, twin: Functor, spec: Spec) -> Iterator[Call]:
    """Offers the vector form of `twin`, which is the portable `FittedSum` with that Spec."""
    return _calls(layer, "sum", replace(twin, work=_SUMS), spec)


def products(layer: Layer, requant: Requant) -> Iterator[Call]:
    (a, b), scaling = layer.node.input_types, Scaling(requant)
    params = Fields(
        a_zero_point=a.zero_point,
        b_zero_point=b.zero_point,
        multiplier=requant.multiplier.item(),
        shift=shift_words(requant).item(),
    )
    twin = Functor(CppType("ut::mve::Product", _HEADER), _PRODUCTS + scaling.work, params)
    return _calls(layer, "product", twin, Spec.of("Product", **scaling.constants()))


def _calls(layer: Layer, name: str, twin: Functor, spec: Spec) -> Iterator[Call]:
    """Here the twin's `work` is what the routine does for four elements."""
    (out,), (reads, _) = layer.node.output_types, broadcast(layer)
    shape = as_rows(out.shape)
    rows = [_significant(read.view.shape[1:]) for read in reads]
    whole = _significant(shape[1:])
    repeats_whole = all(row == whole[len(whole) - len(row) :] for row in rows) and whole in rows
    if not repeats_whole:
        return
    run = min(map(math.prod, rows))
    routine = replace(MVE.assembly("binary", "BinaryRoutine"), macro=f"ut_mve_{name}")
    spec = replace(spec, kind=f"Mve{spec.kind}", assembly=routine)
    yield layer.call(
        Method(_TASKS[name], MVE.title),
        CppType("ut::mve::Binary", _HEADER, (replace(twin.type, arguments=None), spec, run)),
        twin.params,
        reads,
        shape,
        work=out.size / run * (-(-run // 4) * twin.work + _CALL),
        code_bytes=200,
    )


def _significant(shape: Shape) -> Shape:
    """Drops the leading axes of length 1."""
    return _significant(shape[1:]) if shape[:1] == (1,) else shape
