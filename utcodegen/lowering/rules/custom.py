"""The user's own kernels."""

from collections.abc import Iterator

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.rule import Rules
from utcodegen.ops.custom import Custom
from utcodegen.program import Call, CppType, Fields, Read, Table

_GUESSED_WORK = Work(loads=1, alu=3, stores=1) + LOOP_TURN  # for each element of the outputs


def custom(op: Custom, layer: Layer) -> Iterator[Call]:
    """Each tensor is one row, so the kernel runs once and nothing overlaps."""
    inputs, outputs = (
        [(1, *kind.shape) for kind in kinds]
        for kinds in (layer.node.input_types, layer.node.output_types)
    )
    own = CppType(f"::{op.kernel}", f"custom/{op.kernel.replace('::', '.')}.hpp", text=op.header)
    yield layer.call(
        "custom",
        CppType("ut::Custom", "ut/kernels/custom.hpp", (own,)),
        Fields(**{name: Table(x) if x.ndim else x.item() for name, x in op.parameters}),
        tuple(Read(layer.input(*entry)) for entry in enumerate(inputs)),
        outputs[0],
        work=sum(kind.size for kind in layer.node.output_types) * _GUESSED_WORK,
        code_bytes=200,
        others=tuple(layer.output(*entry) for entry in enumerate(outputs[1:], 1)),
    )


RULES: Rules = {Custom: custom}
