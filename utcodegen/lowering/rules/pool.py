"""Pooling."""

import math
from collections.abc import Iterator

from utcodegen.cost import Work
from utcodegen.ir import INT8
from utcodegen.lowering import folds
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.rule import Request, Rules
from utcodegen.ops.pool import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D, ScaledAveragePool2D
from utcodegen.program import Call, CppType, Fields, Read, Spec

_WINDOW = Work(loads=2, alu=12, branches=2)
_OUTPUT = Work(alu=11, stores=1, branches=1, spills=4)


def pool(op: Pool2D, layer: Request) -> Iterator[Call]:
    for backend in layer.backends:
        yield from backend.pools(layer, op)
    geometry = Geometry.of(layer, op.window)
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    folding = folds.of_pool(op, x, out)
    spec = Spec.of("Pool", **geometry.constants())
    yield layer.call(
        "pooling",
        CppType("ut::Pool2D", "ut/kernels/pool2d.hpp", (spec, *folding.types)),
        Fields(),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        work=geometry.pixels * _pixel_work(op, layer, geometry),
        code_bytes=350,
    )


def _pixel_work(op: Pool2D, layer: Request, geometry: Geometry) -> Work:
    """Some cores fold several int8 channels at once, if their totals fit in halfwords."""
    (x,), channels = layer.node.input_types, geometry.out_c
    tap = channels * folds.term_work(x)
    lanes = max(backend.byte_lanes for backend in layer.backends)
    is_short = isinstance(op, MaxPool2D) or geometry.taps <= folds.HALFWORD_TERMS
    if x.dtype == INT8 and is_short and channels >= lanes > 1:
        tap = math.ceil(channels / lanes) * (folds.term_work(x) + Work(alu=1))
    return geometry.taps * tap + channels * _OUTPUT + _WINDOW


RULES: Rules = dict.fromkeys((AveragePool2D, L2Pool2D, MaxPool2D, ScaledAveragePool2D), pool)
