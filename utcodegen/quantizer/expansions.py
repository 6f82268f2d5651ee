"""Expands float and int32 operators that TFLite Micro lacks into operators that it has."""

from dataclasses import replace
from functools import reduce

import numpy as np

from utcodegen.ir import BOOL, FLOAT32, INT32, Node, Op, TensorType, Value
from utcodegen.ops.arithmetic import Add, Div, Mul, Prelu, Sub
from utcodegen.ops.binary import Combine, Compare, Select
from utcodegen.ops.convert import Cast
from utcodegen.ops.indexing import OneHot
from utcodegen.ops.layout import Concatenate, Pad, Reshape
from utcodegen.ops.reduce import Extreme, ExtremePosition, Mean, Product, Reduce, Sum
from utcodegen.ops.sequence import CumulativeSum, TopK
from utcodegen.ops.strided import picking, positions
from utcodegen.ops.unary import Unary
from utcodegen.quantizer.steps import Steps, constant_like

_MAXIMUM, _MINIMUM = Combine("MAXIMUM"), Combine("MINIMUM")
_TRUTH, _INDEX = TensorType(BOOL, ()), TensorType(INT32, ())
_MOST_RANKED = 256  # the largest k of a TopK, since each result takes a pass over the input


def expand(node: Node, step: Steps) -> None:
    """Appends to `step` nodes that compute the same as `node`, or none if it knows no expansion."""
    x, last, out = node.inputs[0], node.inputs[-1], node.outputs[0].type
    if isinstance(node.op, OneHot):
        _one_hot(node.op, x, node.inputs[1], last, step)
        return
    if x.type.dtype not in (INT32, FLOAT32) or not x.type.size:
        return
    zero, is_whole = constant_like(0, x.type), x.type.dtype == INT32
    match node.op:
        case Unary("SIGN"):
            step(Sub(), *(step(Cast(), _compare(name, x, 0, step)) for name in ("GREATER", "LESS")))
        case Unary("NEG"):
            step(Sub(), zero, x)
        case Unary("ABS"):
            step(_MAXIMUM, x, step(Sub(), zero, x))
        case Unary("SQUARE"):
            step(Mul(), x, x)
        case Prelu():
            step(Add(), step(_MAXIMUM, x, zero), step(Mul(), step(_MINIMUM, x, zero), last))
        case Combine("FLOOR_DIV" | "FLOOR_MOD" as name):
            quotient = _floor_quotient(x, last, step)
            if name == "FLOOR_MOD":
                step(Sub(), x, step(Mul(), quotient, last))
        case Combine("POW"):
            _power(x, last, step)
        case Product() as op:
            _reduce_in_pairs(Mul(), op, x, step)
        case Mean() as op if is_whole:
            step(
                Div(), _reduce_in_pairs(Add(), op, x, step), constant_like(op.count(x.type), x.type)
            )
        case Sum() as op if is_whole:
            _reduce_in_pairs(Add(), op, x, step)
        case ExtremePosition(axes, _, greatest) as op if is_whole:
            best = step(Extreme(axes, True, greatest), x, kind=x.type)
            step(replace(op, greatest=True), step(Compare("EQUAL"), x, best, kind=_TRUTH))
        case CumulativeSum() as op if is_whole:
            _running_sum(op, x, step)
        case Extreme(greatest=greatest) as op if is_whole:
            _reduce_in_pairs(_MAXIMUM if greatest else _MINIMUM, op, x, step)
        case TopK(k) if not is_whole and 0 < k <= _MOST_RANKED:
            _top_k(k, x, step)
    if step and step[-1].outputs[0].type.shape != out.shape:
        step(Reshape(out.shape), *step[-1].outputs)


def _compare(relation: str, x: Value, number: int, step: Steps) -> Value:
    return step(Compare(relation), x, constant_like(number, x.type), kind=_TRUTH)


def _floor_quotient(a: Value, b: Value, step: Steps) -> Value:
    """Divides and rounds down.

    DIV rounds towards 0, which is one too high if the remainder and `b` have opposite signs.
    """
    quotient = step(Div(), a, b)
    rest = step(Sub(), a, step(Mul(), quotient, b))
    signs = step(Mul(), step(Unary("SIGN"), rest), step(Unary("SIGN"), b))
    return step(Add(), quotient, step(_MINIMUM, signs, constant_like(0, a.type)))


def _power(x: Value, y: Value, step: Steps) -> None:
    n = float(y.data.item()) if y.data is not None and y.type.size == 1 else np.nan
    if n.is_integer() and (n >= 0 or x.type.dtype == FLOAT32):
        result = x if n else step(Cast(), step(Compare("EQUAL"), x, x, kind=_TRUTH))
        for bit in f"{abs(int(n)):b}"[1:]:
            result = step(Mul(), result, result)
            result = step(Mul(), result, x) if bit == "1" else result
        if n < 0:
            step(Div(), 1.0, result)
        elif n == 1:
            step(Reshape(x.type.shape), x)
    elif x.type.dtype != FLOAT32:
        return
    elif abs(n) == 0.5:
        step(Unary("SQRT" if n > 0 else "RSQRT"), x)
    elif np.isfinite(n) or (x.data is not None and (x.data > 0).all()):
        step(Unary("EXP"), step(Mul(), y, step(Unary("LOG"), x)))
    else:
        size = step(Unary("EXP"), step(Mul(), y, step(Unary("LOG"), step(Unary("ABS"), x))))
        is_odd = _compare("EQUAL", step(Combine("FLOOR_MOD"), y, 2.0), 1, step)
        flips = step(Combine("LOGICAL_AND"), is_odd, _compare("LESS", x, 0, step), kind=_TRUTH)
        signed = step(Select(), flips, step(Unary("NEG"), size), size)
        step(Select(), _compare("EQUAL", y, 0, step), 1.0, signed)


def _slice(x: Value, axis: int, start: int, stop: int, step: Steps) -> Value:
    return step(picking(positions(x.type.shape).take(range(start, stop), axis), x.type), x)


def _running_sum(op: CumulativeSum, x: Value, step: Steps) -> None:
    """Computes a prefix sum in log2(length) rounds. Round n adds the sums from 2**n places back."""
    length, total = x.type.shape[op.axis], step(Reshape(x.type.shape), x)
    for turn in range((length - 1).bit_length()):
        gap, margins = 2**turn, [(0, 0)] * len(x.type.shape)
        margins[op.axis], start = ((0, gap), gap) if op.reverse else ((gap, 0), 0)
        earlier = _slice(total, op.axis, start, start + length - gap, step)
        total = step(Add(), total, step(Pad(tuple(margins)), earlier))
    if op.exclusive:
        step(Sub(), total, x)


def _reduce_in_pairs(join: Op, op: Reduce, x: Value, step: Steps) -> Value:
    """Joins the two halves of each reduced axis until it has length 1. The rank is kept."""
    x = step(Reshape(x.type.shape), x) if op.count(x.type) == 1 else x
    for axis in op.axes:
        odd_ones = []
        while (length := x.type.shape[axis]) > 1:
            half = length // 2
            odd_ones += [_slice(x, axis, length - 1, length, step)] if length % 2 else []
            x = step(join, _slice(x, axis, 0, half, step), _slice(x, axis, half, 2 * half, step))
        x = reduce(lambda a, b: step(join, a, b), odd_ones, x)
    return x


def _one_hot_mask(indices: Value, depth: int, axis: int, step: Steps) -> Value:
    """Returns a boolean one-hot mask of `indices`, along a new axis of length `depth`."""
    shape = indices.type.shape
    spread = step(Reshape((*shape[:axis], 1, *shape[axis:])), indices, kind=indices.type)
    places = np.arange(depth).reshape(depth, *[1] * (len(shape) - axis))
    return step(Compare("EQUAL"), spread, constant_like(places, indices.type), kind=_TRUTH)


def _one_hot(op: OneHot, indices: Value, on: Value, off: Value, step: Steps) -> None:
    marks = _one_hot_mask(indices, op.depth, op.axis, step)
    step(Select(), marks, step(Reshape(()), on), step(Reshape(()), off))


def _top_k(k: int, x: Value, step: Steps) -> None:
    """Computes TopK by taking the maximum k times, and replacing it by minus infinity each time."""
    *rows, depth = x.type.shape
    axis, values, places = len(rows), [], []
    x = step(_MAXIMUM, x, float(np.finfo(FLOAT32).min))
    for _ in range(k):
        place = step(ExtremePosition((axis,), False, True), x, kind=_INDEX)
        values.append(step(Extreme((axis,), True, True), x))
        places.append(step(Reshape((*rows, 1)), place, kind=_INDEX))
        x = step(Select(), _one_hot_mask(place, depth, axis, step), -np.inf, x)
    step(Concatenate(axis), *values)
    step(Concatenate(axis), *places, kind=_INDEX)
