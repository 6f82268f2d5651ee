"""Pooling."""

from collections.abc import Iterator

from utcodegen.cost import Work
from utcodegen.ir import INT8
from utcodegen.lowering import folds
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.rule import Request, Rules
from utcodegen.ops.pool import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D, ScaledAveragePool2D
from utcodegen.program import Call, CppType, Fields, Read, Spec

_OUTPUT = Work(alu=11, stores=1, branches=1, spills=4)


def pool(op: Pool2D, layer: Request) -> Iterator[Call]:
    for backend in layer.backends:
        yield from backend.pools(layer, op)
    geometry = Geometry.of(layer, op.window)
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    folding = folds.of_pool(op, x, out)
    lanes = max(backend.byte_lanes for backend in layer.backends)
    tap = folds.term_work(x)
    if x.dtype == INT8 and geometry.in_c >= lanes > 1:
        tap = (tap + Work(alu=1)) / lanes
    spec = Spec.of("Pool", **geometry.constants())
    yield layer.call(
        "pooling",
        CppType("ut::Pool2D", "ut/kernels/pool2d.hpp", (spec, *folding.types)),
        Fields(),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        work=geometry.pixels * geometry.out_c * (geometry.taps * tap + _OUTPUT),
        code_bytes=350,
    )


RULES: Rules = dict.fromkeys((AveragePool2D, L2Pool2D, MaxPool2D, ScaledAveragePool2D), pool)
