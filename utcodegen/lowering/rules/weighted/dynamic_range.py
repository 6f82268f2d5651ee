"""The rule for quantizing the input of a dynamic-range layer."""

from collections.abc import Iterator

from utcodegen.cost import Work
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.rule import Rules
from utcodegen.ops.weighted.dynamic_range import QuantizeBatches
from utcodegen.program import Call, CppType, Fields, Read, Spec

_ELEMENT = Work(loads=2, floats=7, alu=12, stores=1, branches=2)  # over both passes
_ASYMMETRIC_FIT = Work(alu=1500, branches=200)  # It uses doubles, which are always in software.


def quantize_batches(op: QuantizeBatches, layer: Layer) -> Iterator[Call]:
    size, batches = (kind.size for kind in layer.node.output_types)
    spec = Spec.of("Batches", depth=size // batches, symmetric=op.symmetric)
    yield layer.call(
        "dynamic-range quantize",
        CppType("ut::QuantizeBatches", "ut/kernels/weighted/quantize_batches.hpp", (spec,)),
        Fields(),
        (Read(layer.input(0, (1, size)), pieces=size),),
        (1, size),
        work=size * _ELEMENT + (0 if op.symmetric else batches) * _ASYMMETRIC_FIT,
        code_bytes=300,
        others=(layer.output(1, (1, batches)),),
    )


RULES: Rules = {QuantizeBatches: quantize_batches}
