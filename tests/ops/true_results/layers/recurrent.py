"""Integer LSTM and SVDF layers, with the same layers in real arithmetic."""

import numpy as np

from tests.cases.net import NONE, RELU, RELU_N1_TO_1
from tests.cases.recurrent import TANH
from tests.ops.true_results.checks import real
from utcodegen.frontends.tflite.records import ABSENT

RUNS, DEPTH, UNITS = 6, 5, 4


def weights(net, shape, scale, dtype=np.int8):
    return net.constant(net.random.integers(-127, 128, shape).astype(dtype), scale)


def lstm(net, cell_scale=2**-12, out=(2**-7, 0), bias=0, gain=1.0, kind="INT8"):
    """Each function here gives the input of every run, the output tensor and the true numbers."""
    x, result = net.input((1, 1, DEPTH), 0.01, 0, kind), net.tensor((1, 1, UNITS), *out, kind)
    direct = [weights(net, (UNITS, DEPTH), 0.006 * (gain if i == 2 else 1)) for i in range(4)]
    recurrent = [weights(net, (UNITS, UNITS), 0.004) for _ in range(4)]
    offsets = np.full(UNITS, bias, np.int32 if kind == "INT8" else np.int64)
    biases = [net.constant(offsets, 0.01 * net.coding(w)[0]) for w in direct]
    state = [net.variable((1, UNITS), *c) for c in ((2**-7, 0, kind), (cell_scale, 0, "INT16"))]
    operands = [x, *direct, *recurrent, *[ABSENT] * 3, *biases, *[ABSENT] * 2, *state]
    name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTMOptions"
    net.operator(name, [*operands, *[ABSENT] * 4], result, table, FusedActivationFunction=TANH)

    codes = net.random.integers(-128, 128, (RUNS, 1, 1, DEPTH)).astype(kind.lower())
    hidden, cell, numbers = np.zeros(UNITS), 0, []
    for now in real(net, x, codes).reshape(RUNS, DEPTH):
        admit, keep, candidate, show = (
            real(net, w) @ now + real(net, r) @ hidden + real(net, b)
            for w, r, b in zip(direct, recurrent, biases, strict=True)
        )
        admit, keep, show = (0.5 + np.tanh(level / 2) / 2 for level in (admit, keep, show))
        cell = keep * cell + admit * np.tanh(candidate)
        hidden = show * np.tanh(cell)
        numbers.append(hidden)
    return codes, result, numbers


def svdf(net, activation=NONE, state=(2**-12, 0, "INT16"), bias=0, scale=0.03, gain=1):
    x, out = net.input((1, DEPTH), 0.01, 0), net.tensor((1, UNITS), scale, 0)
    features = weights(net, (UNITS, DEPTH), 0.01 * gain)
    time = weights(net, (UNITS, 2), 0.004, state[2].lower())
    offsets = net.constant(np.full(UNITS, bias, np.int32), state[0] * 0.004)
    operands = [x, features, time, offsets, net.variable((1, 2 * UNITS), *state)]
    net.operator("SVDF", operands, out, "SVDFOptions", Rank=1, FusedActivationFunction=activation)

    codes, limits = (
        net.random.integers(-128, 128, (RUNS, 1, DEPTH), np.int8),
        np.iinfo(state[2].lower()),
    )
    newest = real(net, x, codes[:, 0]) @ real(net, features).T
    newest = newest.clip(*real(net, operands[-1], [limits.min, limits.max]))
    older = np.vstack([np.zeros(UNITS), newest[:-1]])
    numbers = (np.dstack([older, newest]) * real(net, time)).sum(axis=2) + real(net, offsets)
    bounds = {NONE: (None, None), RELU: (0, None), RELU_N1_TO_1: (-1, 1)}[activation]
    return codes, out, np.clip(numbers, *bounds)


LAYERS = {
    "cell scale": lambda net: lstm(net, cell_scale=1.4 * 2**-12),
    "output scale": lambda net: lstm(net, out=(0.011, 9)),
    "gate bias": lambda net: lstm(net, bias=2**31 - 9),
    "gate multiplier": lambda net: lstm(net, gain=2.0**21),
    "relu": lambda net: svdf(net, RELU, bias=-(2**19)),
    "clamp": lambda net: svdf(net, RELU_N1_TO_1),
    "state zero point": lambda net: svdf(net, state=(0.01, 100, "INT8")),
    "svdf bias": lambda net: svdf(net, bias=2**31 - 9, scale=30),
    "feature multiplier": lambda net: svdf(net, gain=2.0**21),
}
