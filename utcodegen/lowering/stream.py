"""Makes the first input arrive row by row, as the output of one more layer."""

from dataclasses import replace

from utcodegen.cost import price
from utcodegen.ir import Origin
from utcodegen.lowering.blocks import copying
from utcodegen.lowering.layer import as_rows
from utcodegen.program import Call, CppType, Fields, Method, Program, View
from utcodegen.support.text import shape_text


def stream_input(program: Program) -> Program:
    port, *others = program.inputs
    kind = port.value.type
    view = View(port.buffer, kind.dtype, as_rows(kind.shape))
    if view.height == 1:  # A flat input takes the rows that its first reader sees in it.
        seen = (read.view for call in program.calls for read in call.reads)
        view = next((other for other in seen if other.buffer is port.buffer), view)
    work = copying(kind.nbytes)
    receive = Call(
        name="receive",
        origin=Origin(-1, "STREAMED_INPUT", port.value.name),
        summary=f"The streamed input: {shape_text(kind.shape)}",
        value=port.value,
        method=Method("receive a row"),
        kernel=CppType("ut::Receive", "ut/kernels/receive.hpp"),
        params=Fields(),
        reads=(),
        output=view,
        scratch=(),
        work=work,
        cycles=price(work, program.target),
        code_bytes=60,
    )
    inputs = (replace(port, streamed=view), *others)
    return replace(program, calls=(receive, *program.calls), inputs=inputs)
