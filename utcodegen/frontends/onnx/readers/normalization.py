"""Softmax, and the layers that normalize."""

from functools import partial

import numpy as np

from utcodegen.frontends.onnx.placement import Placed
from utcodegen.frontends.onnx.readers.movement import flattened
from utcodegen.frontends.onnx.readers.reductions import reduced
from utcodegen.frontends.onnx.reading import Operator, Reader
from utcodegen.ir import FLOAT32, require
from utcodegen.ops.arithmetic import Add, Div, Mul, Sub
from utcodegen.ops.binary import Combine
from utcodegen.ops.reduce import Mean, Sum
from utcodegen.ops.softmax import LogSoftmax, Softmax
from utcodegen.ops.unary import Unary

_EPSILON = 1e-5
_ONE_AXIS_OPSET = 13  # in earlier opsets, softmax spans all axes from the given one on


def _softmax(op: Softmax, source: Operator) -> Placed:
    x, spans = source.input(0), source.option("opset", source.opset) < _ONE_AXIS_OPSET
    require(x.dtype == FLOAT32, f"the input is {x.dtype}, not real numbers")
    axis = source.axis(x.rank, 1 if spans else -1)
    vectors, axis = (flattened(x, axis), 1) if spans else (x, axis)
    order = (*(other for other in vectors.order if other != axis), axis)
    return Placed.of(source.add(op, source.arranged(vectors, order)), order).reshape(*x.shape)


def _by_channel(vector: Placed, x: Placed) -> Placed:
    return vector.reshape(-1, *(1,) * (x.rank - 2))


def _batch_norm(source: Operator) -> Placed:
    require(not source.option("training_mode", 0), "it is in training mode")
    require(source.option("spatial", 1), "only one set of statistics for each channel works")
    x = source.input(0)
    scale, bias, mean, variance = (
        source.data(position, "statistics").astype(np.float64) for position in range(1, 5)
    )
    factors = scale / np.sqrt(variance + source.option("epsilon", _EPSILON))
    scaled = source.apply(Mul(), x, _by_channel(source.constant(factors), x))
    return source.apply(Add(), scaled, _by_channel(source.constant(bias - mean * factors), x))


def _standardized(source: Operator, x: Placed, first_axis: int, centre: bool = True) -> Placed:
    axes = tuple(range(first_axis, x.rank))
    x = source.apply(Sub(), x, reduced(source, Mean, x, axes)) if centre else x
    variance = reduced(source, Mean, source.apply(Unary("SQUARE"), x), axes)
    raised = source.apply(Add(), variance, source.option("epsilon", _EPSILON))
    return source.apply(Mul(), x, source.apply(Unary("RSQRT"), raised))


def _layer_norm(centre: bool, source: Operator) -> Placed:
    x, bias = source.input(0), source.optional(2)
    x = source.apply(
        Mul(), _standardized(source, x, source.axis(x.rank, -1), centre), source.input(1)
    )
    return source.apply(Add(), x, bias) if bias else x


def _group_norm(source: Operator) -> Placed:
    """Reads group normalization, or instance normalization, which has one group per channel."""
    x = source.input(0)
    batch, channels, *rest = x.shape
    groups = source.option("num_groups", channels)
    result = _standardized(source, x.reshape(batch, groups, -1, *rest), 2)
    for op, position in (Mul(), 1), (Add(), 2):
        # Opset 18 has one scale for each group, and later opsets have one for each channel.
        terms = source.input(position).reshape(groups, -1, *(1,) * len(rest))
        result = source.apply(op, result, terms)
    return result.reshape(*x.shape)


def _unit_length(source: Operator) -> Placed:
    """Reads LpNormalization. A vector of zeros stays zero."""
    x, power = source.input(0), source.option("p", 2)
    require(power in (1, 2), f"p is {power}; it must be 1 or 2")
    terms = source.apply(Unary("ABS" if power == 1 else "SQUARE"), x)
    total = reduced(source, Sum, terms, (source.axis(x.rank, -1),))
    total = source.apply(Combine("MAXIMUM"), total, float(np.finfo(FLOAT32).tiny))
    if power == 1:
        return source.apply(Div(), x, total)
    return source.apply(Mul(), x, source.apply(Unary("RSQRT"), total))


READERS: dict[str, Reader] = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _group_norm,
    "LayerNormalization": partial(_layer_norm, True),
    "LogSoftmax": partial(_softmax, LogSoftmax()),
    "LpNormalization": _unit_length,
    "RMSNormalization": partial(_layer_norm, False),
    "Softmax": partial(_softmax, Softmax()),
}
