"""Rules for softmax and the other operators that normalize each vector along the last axis."""

from collections.abc import Iterator

import numpy as np

from utcodegen.cost import Work
from utcodegen.ir import FLOAT32, INT16, INT32, TensorType
from utcodegen.lowering.functors import LIBRARY_FUNCTION
from utcodegen.lowering.layer import Layer, as_rows
from utcodegen.lowering.rule import Rules
from utcodegen.ops.l2_norm import LEAST_NORM, L2Normalize
from utcodegen.ops.softmax import LogSoftmax, Softmax, int16_tables
from utcodegen.program import Call, CppType, Fields, Read, Table

_LOG_SOFTMAX_RANGE = 16  # The output has 256 codes in steps of 1/16.
_VECTOR = Work(long_multiplies=8, alu=80, branches=4)  # finds the reciprocal of a vector's sum
# These are for one element, over all the passes.
_CODE = Work(loads=5, long_multiplies=1, alu=26, stores=1, branches=4, spills=6)
_FLOAT = LIBRARY_FUNCTION + Work(loads=3, floats=4, stores=2, branches=3)


def _call(layer: Layer, family: str, method: str, params: Fields) -> Call:
    (x,) = layer.node.input_types
    shape, depth = as_rows(x.shape), x.shape[-1]
    arguments = CppType(f"ut::{method}", f"ut/kernels/{family}.hpp"), depth
    return layer.call(
        "L2 normalization" if family == "l2_norm" else "softmax",
        CppType("ut::Normalize", "ut/kernels/normalize.hpp", arguments),
        params,
        (Read(layer.input(0, shape), pieces=x.size),),
        shape,
        work=x.size // depth * _VECTOR + x.size * (_FLOAT if x.dtype == FLOAT32 else _CODE),
        code_bytes=400,
    )


def _powers(op: Softmax, x: TensorType) -> Fields:
    powers = op.exponentials(np.arange(256), x)
    last = min(int(np.flatnonzero(powers)[-1]) + 1, 255)
    return Fields(table=Table(powers[: last + 1].astype(INT32)), last=last)


def softmax(op: Softmax, layer: Layer) -> Iterator[Call]:
    (x,) = layer.node.input_types
    if x.dtype == FLOAT32:
        yield _call(layer, "softmax_float", "SoftmaxFloat", Fields(beta=float(op.beta)))
    elif x.dtype == INT16:
        exp, inverse = (Table(table.astype(INT16)) for table in int16_tables())
        multiplier, shift = op.scaling(x)
        params = Fields(exponential=exp, reciprocal=inverse, multiplier=multiplier, shift=shift)
        yield _call(layer, "softmax_int16", "SoftmaxInt16", params)
    else:
        yield _call(layer, "softmax", "Softmax", Fields(powers=_powers(op, x)))


def log_softmax(op: LogSoftmax, layer: Layer) -> Iterator[Call]:
    (x,) = layer.node.input_types
    if x.dtype == FLOAT32:
        yield _call(layer, "softmax_float", "LogSoftmaxFloat", Fields())
    else:
        multiplier, shift = op.scaling(x)
        reach = int(min(_LOG_SOFTMAX_RANGE / float(x.scale), 255))
        params = Fields(powers=_powers(op, x), multiplier=multiplier, shift=shift, reach=reach)
        yield _call(layer, "softmax", "LogSoftmax", params)


def l2_normalize(op: L2Normalize, layer: Layer) -> Iterator[Call]:
    (x,) = layer.node.input_types
    if x.dtype == FLOAT32:
        yield _call(layer, "l2_norm", "L2NormalizeFloat", Fields(least_norm=LEAST_NORM))
    else:
        params = Fields(zero_point=x.zero_point, early_bits=op.early_bits(x))
        yield _call(layer, "l2_norm", "L2Normalize", params)


RULES: Rules = {L2Normalize: l2_normalize, LogSoftmax: log_softmax, Softmax: softmax}
