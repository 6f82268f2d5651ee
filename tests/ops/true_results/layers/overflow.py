"""Layers whose sums or rescalings pass 32 bits."""

from functools import partial

import numpy as np

from tests.cases.elementwise import apply
from tests.cases.net import VALID
from tests.ops.true_results.checks import (
    real,
)

WINDOW = {"Padding": VALID, "StrideH": 1, "StrideW": 1}
TOP = 2**31 - 1


def codes_for(net, x):
    """Noise, but the first row has the highest code and the second the lowest."""
    limits = np.iinfo(net.tensors[x].type.lower())
    codes = net.random.integers(limits.min, limits.max, net.shape(x), limits.dtype, endpoint=True)
    codes[0], codes[1] = limits.max, limits.min
    return codes


def weighted(net, name, kind, depth, bias, ratio, computed=False):
    """Each function here gives the inputs, the output tensor and the true numbers."""
    rows = np.array([[127], [-127], [127], [3]]).repeat(depth, axis=1).astype(np.int8)
    lead = () if name == "FULLY_CONNECTED" else (1, 1)
    x, out = net.input((5, *lead, depth), 0.5, 0, kind), net.tensor((5, *lead, 4), 1, 0, kind)
    shape, scales = (4, *lead, depth), np.float32(2 * np.array(ratio))
    weights = net.constant(rows.reshape(shape), scales)
    inputs = [codes_for(net, x)]
    if computed:
        weights = net.input(shape, scales, 0)
        inputs.append(rows)
    options = {"table": "Conv2DOptions", **WINDOW} if lead else {}
    net.operator(name, [x, weights, net.constant(bias, scales / 2)], out, **options)
    sums = inputs[0].reshape(5, depth).astype(np.float64) @ rows.T + bias
    return inputs, out, sums * scales / 2


def depthwise(net):
    x, out = net.input((5, 1, 3, 4), 0.5, 0), net.tensor((5, 1, 1, 4), 1, 0)
    weights = net.constant(np.full((1, 1, 3, 4), 127, np.int8), 2**-6)
    bias = np.int32([0, 99, -99, 5])
    net.change(weights, scales=(2.0**18, 2**-8, 2.0**19, 2**-7), zero_points=(0,) * 4)
    net.change(weights, quantized_dimension=3)
    operands, scales = [x, weights, net.constant(bias, 1)], np.array(net.tensors[weights].scales)
    options = {"DepthMultiplier": 1, **WINDOW}
    net.operator("DEPTHWISE_CONV_2D", operands, out, "DepthwiseConv2DOptions", **options)
    codes = codes_for(net, x)
    return [codes], out, (127.0 * codes.sum(axis=2) + bias) * scales / 2


def elementwise(net, name, formula, kind, scale):
    a, b = (net.input((9, 4), 0.5, 0, kind) for _ in "ab")
    inputs = [codes_for(net, a), codes_for(net, b)]
    out = apply(net, name, a, b, out=(scale, 0))
    return inputs, out, formula(real(net, a, inputs[0]), real(net, b, inputs[1]))


def requantize(net, kind, scale, zero_point, result):
    x = net.input((40,), scale, zero_point, kind)
    out, codes = apply(net, "QUANTIZE", x, out=(1, 0), kind=result), codes_for(net, x)
    return [codes], out, real(net, x, codes)


def reduction(net, name, formula, kind, count, scale):
    x, out = net.input((3, count), 1, 0, kind), net.tensor((3,), scale, 0, kind)
    net.operator(name, [x, net.integers([1])], out, "ReducerOptions")
    codes = codes_for(net, x)
    return [codes], out, formula(real(net, x, codes), axis=1)


def running_sum(net, zero_point, length, scale):
    x, out = net.input((3, length), 1, zero_point), net.tensor((3, length), scale, 5)
    net.operator("CUMSUM", [x, net.integers(1)], out, "CumsumOptions")
    codes = codes_for(net, x)
    return [codes], out, real(net, x, codes).cumsum(axis=1)


def sum_of_many(net, zero_point, count):
    x = net.input((9,), 1, zero_point)
    out, codes = apply(net, "ADD_N", *[x] * count, out=(2 * count, 5)), codes_for(net, x)
    return [codes], out, count * real(net, x, codes)


def inverse_root(net):
    x = net.input((6,), 2**-20, 0, "INT16")
    codes = np.int16([1, 2, 3, 5, 9, 30000])
    return [codes], apply(net, "RSQRT", x, out=(2**-24, 0)), real(net, x, codes) ** -0.5


AT_THE_ENDS, NO_BIAS = np.int32([TOP - 9, 9 - TOP, -TOP, 5]), np.zeros(4, np.int32)
dense, conv = (partial(weighted, name=name) for name in ("FULLY_CONNECTED", "CONV_2D"))
LAYERS = {
    "bias": partial(dense, kind="INT8", depth=8, bias=AT_THE_ENDS, ratio=100.49999 / 2**31),
    "dead filters": partial(conv, kind="INT8", depth=8, bias=AT_THE_ENDS, ratio=2**-25),
    "left shift": partial(conv, kind="INT8", depth=9, bias=NO_BIAS, ratio=[2**15, 2**-9] * 2),
    "depthwise": depthwise,
    "int16": partial(dense, kind="INT16", depth=1100, bias=NO_BIAS, ratio=2**-18),
    "int16 result": partial(conv, kind="INT16", depth=40, bias=np.int64(NO_BIAS), ratio=16),
    "huge bias": partial(
        conv, kind="INT16", depth=4, bias=np.int64([2**63 - 1, -(2**63), 2**50, 0]), ratio=2**-10
    ),
    "vanishing multiplier": partial(
        conv,
        kind="INT16",
        depth=4,
        bias=np.int64([2**50, -(2**49), 7, 9]),
        ratio=[2**-40, 2**-40, 2**-40, 2**-9],
    ),
    "computed weights": partial(
        dense, kind="INT8", depth=8, bias=AT_THE_ENDS, ratio=2**-25, computed=True
    ),
    "computed int16": partial(
        dense, kind="INT16", depth=40, bias=np.int64(NO_BIAS), ratio=16, computed=True
    ),
    "product": partial(elementwise, name="MUL", formula=np.multiply, kind="INT8", scale=2**-22),
    "int16 product": partial(
        elementwise, name="MUL", formula=np.multiply, kind="INT16", scale=0.01
    ),
    "sum": partial(elementwise, name="ADD", formula=np.add, kind="INT8", scale=2**-28),
    "to int32": partial(requantize, kind="INT16", scale=1.5 * 2**16, zero_point=0, result="INT32"),
    "from int32": partial(
        requantize, kind="INT32", scale=2**-26, zero_point=-(2**30), result="INT8"
    ),
    "long mean": partial(
        reduction, name="MEAN", formula=np.mean, kind="INT16", count=70000, scale=2
    ),
    "fine sum": partial(reduction, name="SUM", formula=np.sum, kind="INT8", count=64, scale=2**-20),
    "cumsum zero point": partial(running_sum, zero_point=-90, length=6, scale=8),
    "long cumsum": partial(running_sum, zero_point=0, length=100, scale=128),
    "coarse cumsum": partial(running_sum, zero_point=0, length=999, scale=9000),
    "add_n zero point": partial(sum_of_many, zero_point=-90, count=3),
    "add_n of many": partial(sum_of_many, zero_point=0, count=40),
    "rsqrt": inverse_root,
}
