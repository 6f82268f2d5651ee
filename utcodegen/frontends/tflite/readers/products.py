"""Transposed convolution, and products of matrices."""

from dataclasses import replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.frontends.tflite.dynamic_range import weighted_layer
from utcodegen.frontends.tflite.readers.weighted import with_usable_scales
from utcodegen.frontends.tflite.reading import Operator, Reader, Reading
from utcodegen.ir import INT16, INT64, UnsupportedError, Value, require
from utcodegen.ops.layout import Reshape
from utcodegen.ops.strided import picking, positions
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.ops.weighted.matmul import LARGEST_RANK, MatMul, one_matrix
from utcodegen.ops.weighted.transpose_conv import TransposeConv2D

_TYPES = "int8 int16 float32"
_SUM_TYPES = {"float32": "float32", "int16": "int64"}


def _zero_bias(source: Operator, x: Value, channels: int) -> Value:
    return source.constant(np.zeros(channels, _SUM_TYPES.get(x.type.dtype.name, "int32")))


def _transpose_conv(source: Operator) -> Reading:
    weights, x, bias = source.input(1), source.input(2), source.optional(3)
    rank = len(weights.type.shape)
    require(rank == 4, f"the weights have rank {rank}, not 4")
    channels, height, width, _ = weights.type.shape
    # TFLite Micro always uses the stored output shape, and some of its models compute the shape
    # input at run time. So that input is used only if it is a constant.
    shape = source.outputs[0].shape
    if source.input(0).data is not None:
        shape = tuple(source.integers(0, "output shape").ravel().tolist())
    require(len(shape) == 4, f"the output has rank {len(shape)}, not 4")
    if bias is None or not bias.type.size:
        bias = _zero_bias(source, x, channels)
    if weights.data is None or bias.data is None:
        raise UnsupportedError("the weights and the bias must be constants")
    if bias.type.dtype == x.type.dtype == INT16:
        bias = source.constant(bias.data.astype(INT64))
    window = source.window(height, width, shape)
    op = TransposeConv2D(source.activation(), window, (shape[1], shape[2]))
    return weighted_layer(source, op, with_usable_scales(source, op, (x, weights, bias)))


def _transposed(source: Operator, matrices: Value) -> Value:
    kind, last = matrices.type, len(matrices.type.shape) - 1
    if matrices.data is None:
        return source.add(picking(positions(kind.shape).swapaxes(-1, -2), kind), (matrices,), kind)
    if coding := kind.quantization:
        axis = {last: last - 1, last - 1: last}.get(coding.axis, coding.axis)
        kind = replace(kind, quantization=replace(coding, axis=axis))
    return source.weights(matrices.data.swapaxes(-1, -2), kind)


def _batch_matmul(source: Operator) -> Reading:
    """Reads BATCH_MATMUL, transposing as needed so that both sides sum along their last axis."""
    x, weights = source.input(0), source.input(1)
    require(
        all(2 <= len(value.type.shape) <= LARGEST_RANK for value in (x, weights)),
        f"both inputs must have a rank from 2 to {LARGEST_RANK}",
    )
    x = _transposed(source, x) if source.option("AdjX") else x
    weights = weights if source.option("AdjY") else _transposed(source, weights)
    matrix, dense = one_matrix(weights.type), FullyConnected(Activation.NONE, keep_dims=True)
    bias = _zero_bias(source, x, matrix.shape[0])
    if weights.data is None or weights.type.size != matrix.size:
        return weighted_layer(source, MatMul(dense), (x, weights, bias))
    if missing := max(len(weights.type.shape) - len(x.type.shape), 0):
        x = source.add(Reshape((1,) * missing + x.type.shape), (x,), x.type)
    weights = source.weights(weights.data.reshape(matrix.shape), matrix)
    return weighted_layer(source, dense, with_usable_scales(source, dense, (x, weights, bias)))


READERS = {
    "BATCH_MATMUL": Reader(_batch_matmul, _TYPES, "Either side transposed; broadcast batches"),
    "TRANSPOSE_CONV": Reader(_transpose_conv, _TYPES, "Any stride and padding"),
}
