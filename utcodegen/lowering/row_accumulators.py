"""Forms of a layer that take its input a row at a time, so that it can end a fused chain."""

from dataclasses import replace
from typing import Any

import numpy as np

from utcodegen.cost import Work
from utcodegen.ir import INT32, Node
from utcodegen.lowering import folds, plain_filters
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.layer import Layer, as_rows, row_axis
from utcodegen.ops.pool import Pool2D
from utcodegen.ops.reduce import Reduce
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.program import Buffer, Call, CppType, Fields, Read, View

_HEADER = "ut/kernels/row_accumulators.hpp"
_TERM = Work(loads=1, alu=1, stores=1, spills=1)  # adds one element to a total in memory


def closing_call(layer: Layer) -> Call | None:
    node, op = layer.node, layer.node.op
    if not isinstance(op, FullyConnected | Pool2D | Reduce):
        return None
    x, (out,) = node.inputs[0].type, node.output_types
    if row_axis(x.shape) is None or out.shape[-1:] != (out.size,):
        return None
    if isinstance(op, FullyConnected):
        if x.dtype.kind == "f" or node.inputs[1].type.shape[1] != x.size:
            return None
        filters = Filters.of(op, node)
        if plain_filters.chunk(filters) < filters.depth:
            return None
        method = CppType(
            "ut::RunningDense", _HEADER, plain_filters.arguments("RunningDense", filters)
        )
        return _call(layer, method, Fields(filters=plain_filters.pack(filters)), INT32, out.size)
    folding = _folding_by_channel(op, node)
    if folding is None or folding.total is None or folding.total.itemsize != 4:
        return None
    method = CppType("ut::RunningFold", _HEADER, (*folding.types, x.size // out.size))
    return _call(layer, method, Fields(finish=folding.finish.fields), folding.total, 1)


def _folding_by_channel(op: Pool2D | Reduce, node: Node) -> folds.Folding | None:
    """Returns the folding if each result is made of all the elements of one channel."""
    (x,), (out,) = node.input_types, node.output_types
    if isinstance(op, Pool2D):
        whole = op.window.size == x.shape[1:3] and not op.window.leaves(*op.window.size)
        return folds.of_pool(op, x, out) if whole else None
    whole = len(x.shape) - 1 not in op.axes and out.size == x.shape[-1]
    return folds.of_reduction(op, x, out) if whole else None


def _call(layer: Layer, method: CppType, params: Fields, total: np.dtype[Any], uses: int) -> Call:
    """Makes the call. Each element of the input adds to `uses` of the totals."""
    x, (out,) = layer.node.inputs[0].type, layer.node.output_types
    call = layer.call(
        "running totals",
        CppType("ut::RowAccumulator", _HEADER, (method,)),
        params,
        (Read(layer.input(0, as_rows(x.shape))),),
        (1, out.size),
        work=x.size * uses * _TERM,
        code_bytes=300,
    )
    totals = View(Buffer(f"{layer.name}_totals", 4 * out.size), total, (out.size,))
    return replace(call, scratch=(totals,), accumulates=True)
