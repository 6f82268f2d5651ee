"""Layers with float activations and int8 weights, computed in the same steps as in LiteRT.

A difference in the last bit can change a code in the next layer, and that error grows with depth
until it is as large as the quantization noise. So even the float products are in LiteRT's order.
"""

from dataclasses import replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.frontends.tflite.reading import Operator, Reading
from utcodegen.ir import FLOAT32, INT8, Op, TensorType, Value
from utcodegen.ops.arithmetic import Add, Mul
from utcodegen.ops.layout import Reshape
from utcodegen.ops.weighted.base import Weighted
from utcodegen.ops.weighted.conv import Conv2D, DepthwiseConv2D
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.ops.weighted.dynamic_range import QuantizeBatches
from utcodegen.ops.weighted.matmul import MatMul

_REALS = TensorType(FLOAT32, ())


def weighted_layer(source: Operator, op: Weighted | MatMul, operands: tuple[Value, ...]) -> Reading:
    """Returns the layer as one node, or as several if it has dynamic-range quantization."""
    x, weights, bias = operands
    if (x.type.dtype, weights.type.dtype) != (FLOAT32, INT8):
        return op, operands
    (shape,) = op.infer(tuple(value.type for value in operands), source.outputs)
    layer, scales = op.dense if isinstance(op, MatMul) else op, weights.type.scales
    if isinstance(layer, FullyConnected):
        batches = (*x.type.shape[:-1], 1) if layer.keep_dims else (shape[0], 1)
        symmetric, scales_first = not source.option("AsymmetricQuantizeInputs"), True
    else:
        batches, ungrouped = (shape[0], 1, 1, 1), x.type.shape[3] == weights.type.shape[3]
        symmetric = isinstance(layer, Conv2D) and ungrouped and len(set(scales)) == 1
        scales_first = symmetric or isinstance(layer, DepthwiseConv2D)

    def add(step: Op, *inputs: Value) -> Value:
        return source.add(step, inputs, _REALS)

    codes, x_scales = source.add_many(QuantizeBatches(batches, symmetric), (x,), (_REALS, _REALS))
    zeros, w_scales = source.constant(np.zeros(shape[-1], FLOAT32)), source.constant(scales)
    sums = add(_without_activation(op), codes, weights, zeros)
    if scales_first:
        scaled = add(Mul(), sums, add(Mul(), x_scales, w_scales))
    else:
        scaled = add(Mul(), add(Mul(), sums, w_scales), x_scales)
    return Add(layer.activation), (scaled, add(Reshape(shape[-1:]), bias))


def _without_activation(op: Weighted | MatMul) -> Op:
    if isinstance(op, MatMul):
        return MatMul(replace(op.dense, activation=Activation.NONE))
    return replace(op, activation=Activation.NONE)
