"""Reductions."""

import math
from collections.abc import Iterator

from utcodegen.cost import Work
from utcodegen.lowering import folds
from utcodegen.lowering.layer import row_axis
from utcodegen.lowering.loop_nest import Axis, nest, steps
from utcodegen.lowering.rule import Request, Rules
from utcodegen.ops.reduce import Extreme, ExtremePosition, Mean, Product, Reduce, Sum
from utcodegen.program import Call, CppType, Read

_OUTPUT = Work(long_multiplies=1, loads=3, alu=30, stores=1, branches=2, spills=6)


def reduce(op: Reduce, layer: Request) -> Iterator[Call]:
    (x,), (out,), requant = layer.node.input_types, layer.node.output_types, layer.node.requant()
    if isinstance(op, Sum) and requant and folds.is_narrow_sum(x, op.count(x), requant):
        for backend in layer.backends:
            yield from backend.reduced_sums(layer, op)
    axis = row_axis(x.shape)
    begin = 0 if axis is None or axis in op.axes else axis + 1
    end = max((axis + 1 for axis in op.axes if x.shape[axis] > 1), default=begin)
    rows, channels = math.prod(x.shape[:begin]), math.prod(x.shape[end:])
    axes = list(enumerate(map(Axis, x.shape, steps(x.shape))))[begin:end]
    kept = nest(loop for number, loop in axes if number not in op.axes)
    reduced = nest(loop for number, loop in axes if number in op.axes)
    folding = folds.of_reduction(op, x, out)
    arguments = *folding.types, kept, reduced, op.count(x), channels
    yield layer.call(
        "reduction",
        CppType("ut::Reduce", "ut/kernels/reduce.hpp", arguments),
        folding.fields,
        (Read(layer.input(0, (rows, x.size // rows))),),
        (rows, out.size // rows),
        work=x.size * folds.term_work(x) + out.size * _OUTPUT,
        code_bytes=250,
    )


RULES: Rules = dict.fromkeys((Extreme, ExtremePosition, Mean, Product, Sum), reduce)
