"""Pooling."""

from collections.abc import Iterator

from utcodegen.lowering import folds
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.rule import Request, Rules
from utcodegen.ops.pool import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D, ScaledAveragePool2D
from utcodegen.program import Call, CppType, Fields, Read, Spec


def pool(op: Pool2D, layer: Request) -> Iterator[Call]:
    for backend in layer.backends:
        yield from backend.pools(layer, op)
    geometry = Geometry.of(layer, op.window)
    folding = folds.of_pool(op, *layer.node.input_types, *layer.node.output_types)
    spec = Spec.of("Pool", **geometry.constants())
    yield layer.call(
        "pooling",
        CppType("ut::Pool2D", "ut/kernels/pool2d.hpp", (spec, *folding.types)),
        Fields(),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        cycles=geometry.pixels * geometry.out_c * (4 * geometry.taps + 15),
        code_bytes=350,
    )


RULES: Rules = dict.fromkeys((AveragePool2D, L2Pool2D, MaxPool2D, ScaledAveragePool2D), pool)
