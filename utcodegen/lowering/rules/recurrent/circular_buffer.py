"""The rule for CIRCULAR_BUFFER, which keeps the latest few inputs by copying them along."""

from collections.abc import Iterator

from utcodegen.lowering.blocks import copying
from utcodegen.lowering.layer import Layer
from utcodegen.ops.recurrent.circular_buffer import CircularBuffer
from utcodegen.program import Call, CppType, Fields, Read


def circular_buffer(_: CircularBuffer, layer: Layer) -> Iterator[Call]:
    slot, kept = (kind.size for kind in layer.node.input_types)
    yield layer.call(
        "circular buffer",
        CppType("ut::CircularBuffer", "ut/kernels/recurrent/circular_buffer.hpp"),
        Fields(),
        (Read(layer.input(0, (1, slot))),),
        (1, kept + slot),
        work=copying(2 * kept + slot),
        code_bytes=150,
        others=(layer.output(1, (1, kept)),),
    )


RULES = {CircularBuffer: circular_buffer}
