"""Running sums and ranking."""

import math
from collections.abc import Iterator

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.ir import INT8, INT32, INT64
from utcodegen.lowering import folds
from utcodegen.lowering.layer import Layer, as_rows
from utcodegen.lowering.rule import Rules
from utcodegen.ops.sequence import CumulativeSum, TopK, sum_fraction_bits
from utcodegen.program import Call, CppType, Fields, Read, Spec, cpp_type

_HEADER = "ut/kernels/cumsum.hpp"


def cumulative_sum(op: CumulativeSum, layer: Layer) -> Iterator[Call]:
    (x,), (out,) = layer.node.input_types, layer.node.output_types
    length, channels = x.shape[op.axis], math.prod(x.shape[op.axis + 1 :])
    folding = folds.summing(x, length)
    each = folds.term_work(x) + Work(stores=1, branches=1)
    if x.dtype == INT8:
        each += Work(long_multiplies=1, alu=16)
        bits, requant = sum_fraction_bits(x, out), op.scaling(x, out)
        sums = INT32 if folds.is_narrow_sum(x, length << bits, requant) else INT64
        raised = CppType("ut::RaisedSum", _HEADER, (cpp_type(sums), bits))
        fold = folds.Part(raised, Fields(zero_point=x.zero_point))
        folding = folds.Folding(fold, folds.rescaled(requant, out, 0, sums), sums)
    spec = Spec.of(
        "CumulativeSum",
        length=length,
        channels=channels,
        exclusive=op.exclusive,
        reverse=op.reverse,
    )
    shape = as_rows((*x.shape[: op.axis], length * channels))
    yield layer.call(
        "cumulative sum",
        CppType("ut::CumulativeSum", _HEADER, (spec, *folding.types)),
        folding.fields,
        (Read(layer.input(0, shape)),),
        shape,
        work=x.size * each,
        code_bytes=150,
    )


def top_k(op: TopK, layer: Layer) -> Iterator[Call]:
    (x,) = layer.node.input_types
    rows = x.size // x.shape[-1]
    yield layer.call(
        "top k",
        CppType("ut::TopK", "ut/kernels/top_k.hpp"),
        Fields(),
        (Read(layer.input(0, (rows, x.shape[-1]))),),
        (rows, op.k),
        others=(layer.output(1, (rows, op.k)),),
        work=(x.size + rows * op.k**2) * (Work(loads=2, alu=2) + LOOP_TURN),
        code_bytes=150,
    )


RULES: Rules = {CumulativeSum: cumulative_sum, TopK: top_k}
