"""Operators that move elements to places that are known at build time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, repeat

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.ir import Array, TensorType
from utcodegen.lowering import blocks
from utcodegen.lowering.elementwise import or_table
from utcodegen.lowering.layer import Layer, as_rows, row_axis
from utcodegen.lowering.loop_nest import Axis, axis_type
from utcodegen.lowering.rule import Rules
from utcodegen.lowering.state_buffers import Copy
from utcodegen.ops.layout import Concatenate, Pad, Rescale
from utcodegen.ops.strided import Strided, Walk, positions
from utcodegen.program import Buffer, Call, CppType, Fields, Method, Read, RowAccess

_STRIDED = "ut/kernels/strided.hpp"
_CONCATENATE = "ut/kernels/concatenate.hpp"
_NARROW_ROW = 4  # Rows of fewer bytes take far longer one by one than as one long row.
_ROW = Work(alu=2) + LOOP_TURN


def _outer_axes(layer: Layer) -> int:
    """Returns how many of the output's leading axes count as rows."""
    (out,) = layer.node.output_types
    axis = row_axis(out.shape)
    if axis is None or (out.nbytes < out.shape[axis] * _NARROW_ROW and not layer.tall_signals):
        return 0
    return axis + 1


def _rows_of(kind: TensorType, outer: int) -> tuple[int, ...]:
    return (math.prod(kind.shape[:outer]), *(kind.shape[outer:] or (1,)))


def pad(op: Pad, layer: Layer) -> Iterator[Call]:
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    outer, element = _outer_axes(layer), op.fill(out)
    top = op.margins[outer - 1][0] if outer else 0

    # The levels go from the innermost axis outwards. An axis with no padding merges into the next.
    levels = [(0, 1, 0)]
    for length, (before, after) in reversed(list(zip(x.shape, op.margins, strict=True))[outer:]):
        if levels[-1][0] == levels[-1][2] == 0:
            unit = levels.pop()[1]
            levels.append((before * unit, length * unit, after * unit))
        else:
            levels.append((before, length, after))
    grain = math.gcd(*levels[0])  # Every other length is a multiple of this.
    row = blocks.copy([Axis(levels[0][1], 1, 1)], x.dtype.itemsize, grain).code
    written = read = 1
    for number, (before, count, after) in enumerate(levels):
        if number:
            steps = written * element.itemsize, read * element.itemsize
            row = CppType("ut::Repeat", blocks.HEADER, (count, *steps, row))
        if before or after:
            first, last = (blocks.fill(n * written, element, grain) for n in (before, after))
            row = CppType("ut::Padded", blocks.HEADER, (first, row, last))
        written, read = written * (before + count + after), read * count

    shape = _rows_of(out, outer)
    yield layer.call(
        "padding",
        CppType("ut::Pad", "ut/kernels/pad.hpp", (top, row, blocks.fill(written, element))),
        Fields(),
        (Read(layer.input(0, _rows_of(x, outer)), RowAccess(before=top)),),
        shape,
        work=blocks.copying(out.nbytes) + shape[0] * _ROW,
        code_bytes=200,
    )


def concatenate(op: Concatenate, layer: Layer) -> Iterator[Call]:
    (out,), outer = layer.node.output_types, _outer_axes(layer)
    shape, stacked = _rows_of(out, outer), op.axis < outer
    row, itemsize = out.size // shape[0], out.dtype.itemsize
    parts, reads = [], []
    top = left = 0
    for index, x in enumerate(layer.node.input_types):
        view = layer.input(index, _rows_of(x, outer))
        if stacked:
            block = blocks.copy([Axis(row, 1, 1)], itemsize)
        else:
            share, period = (math.prod(kind.shape[op.axis :]) for kind in (x, out))
            axes = Axis(row // period, period, share), Axis(share, 1, 1)
            block = blocks.copy(axes, itemsize, left, period)
        parts.append(CppType("ut::Part", _CONCATENATE, (top, left * itemsize, block.code)))
        reads.append(Read(view, RowAccess(before=top)))
        if stacked:
            top += view.height
        else:
            left += share
    layout = CppType("ut::Stacked" if stacked else "ut::SideBySide", _CONCATENATE, tuple(parts))
    call = layer.call(
        "concatenation",
        CppType("ut::Concatenate", _CONCATENATE, (layout,)),
        Fields(),
        tuple(reads),
        shape,
        work=blocks.copying(out.nbytes) + shape[0] * _ROW,
        code_bytes=60 * len(parts),
    )
    if math.prod(out.shape[: op.axis]) == 1 and len(reads) > 1:
        inputs = [read.view.buffer for read in reads]
        starts = accumulate((buffer.size for buffer in inputs), initial=0)
        call = _or_view(call, zip(inputs, repeat(call.output.buffer), starts, strict=False))
    yield call


def _or_view(call: Call, nested: Iterable[tuple[Buffer, Buffer, int]]) -> Call:
    kernel = CppType("ut::View", "ut/kernels/view.hpp")
    view = replace(
        call,
        method=Method("no copy"),
        kernel=kernel,
        nested=tuple(nested),
        work=Work(),
        cycles=0,
        code_bytes=0,
    )
    return replace(call, as_view=view)


def strided(op: Strided, layer: Layer) -> Iterator[Call]:
    """Offers a copy with the finest rows that suit it.

    It tries the rows of the neighbouring layers first, since those let it fuse with them.
    """
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    picked, shape = op.picked(), _rows_of(out, _outer_axes(layer))
    views = [(shape, height) for height in (as_rows(x.shape)[0], shape[0], 1)]
    for shape, height in (*views, ((1, out.size), 1)):
        if x.size % height == 0 and (call := _by_rows(layer, picked.reshape(shape), height)):
            if all(step == 1 for _, step in op.walk.loops):
                start = op.walk.start * x.dtype.itemsize
                call = _or_view(call, [(call.output.buffer, call.reads[0].view.buffer, start)])
            yield call
            return


def copy(_: Copy, layer: Layer) -> Iterator[Call]:
    (out,) = layer.node.output_types
    call = _by_rows(layer, positions((1, out.size)), 1)
    assert call
    yield replace(call, method=Method("copy"))


def _by_rows(layer: Layer, picked: Array, in_height: int) -> Call | None:
    """Returns a call that copies each output row from one input row, in the same pattern.

    It returns None if `picked` has no such pattern.
    """
    (x,), rows = layer.node.input_types, picked.reshape(len(picked), -1)
    in_row, itemsize = x.size // in_height, x.dtype.itemsize
    sources, columns = np.divmod(rows[:, 0], in_row)
    pattern = rows[0] - rows[0, 0]
    source, column, within = map(Walk.through, (sources, columns * itemsize, pattern))
    if (
        not (source and column and within)
        or (rows != rows[:, :1] + pattern).any()
        or columns.min() + pattern.min() < 0
        or columns.max() + pattern.max() >= in_row
    ):
        return None
    counts = [count for count, _ in within.loops]
    axes = [Axis(n, math.prod(counts[i + 1 :]), step) for i, (n, step) in enumerate(within.loops)]
    block = blocks.copy(axes, itemsize, int(np.gcd.reduce(columns)), in_row % x.size)
    return layer.call(
        "strided copy",
        CppType("ut::Strided", _STRIDED, (_walk(source), _walk(column), block.code)),
        Fields(),
        (Read(layer.input(0, (in_height, in_row)), _covering(sources)),),
        picked.shape,
        work=len(rows) * (block.work + _ROW),
        code_bytes=100,
    )


def _walk(walk: Walk) -> CppType:
    return CppType("ut::Walk", _STRIDED, (walk.start, *(axis_type(Axis(*n)) for n in walk.loops)))


def _covering(sources: Array) -> RowAccess:
    """Returns an access that includes input row `sources[y]` for each output row y."""
    stride = max(int(sources[-1] - sources[0]) // max(len(sources) - 1, 1), 0)
    strays = sources - stride * np.arange(len(sources))
    return RowAccess(stride, int(np.ptp(strays)) + 1, -int(strays.min()))


RULES: Rules = {
    Concatenate: concatenate,
    Copy: copy,
    Pad: pad,
    Rescale: or_table(),
    Strided: strided,
}
