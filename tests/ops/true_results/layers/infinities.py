"""Float layers that take infinities."""

import numpy as np

from tests.cases import simple
from tests.cases.elementwise import apply
from tests.cases.net import RELU, SAME

INF, LARGEST = np.inf, np.finfo(np.float32).max
ROWS = np.float32(
    [
        [-INF] * 4,
        [INF] * 4,
        [-INF, -LARGEST, -INF, -INF],
        [INF, INF, LARGEST, INF],
        [-INF, 1, 1, -INF],
    ]
)


def layers_on_infinities(net):
    """The expected result of each."""
    x, image = net.input(ROWS.shape, kind="FLOAT32"), ROWS.reshape(1, 5, 4, 1)
    two = net.constant(np.float32(2))
    with np.errstate(all="ignore"):
        expected = [ROWS + 2, ROWS - 2, ROWS * 2, ROWS / 0, (ROWS * 2).clip(min=0), ROWS + ROWS]
        below = ROWS.astype(np.float64) - ROWS.max(1, keepdims=True)
        logs = below - np.log(np.exp(below).sum(1, keepdims=True))
    for name in "ADD", "SUB", "MUL":
        apply(net, name, x, two)
    apply(net, "DIV", x, net.constant(np.float32(0)))
    apply(net, "MUL", x, two, FusedActivationFunction=RELU)
    apply(net, "ADD_N", x, x)
    for name in "REDUCE_MAX", "REDUCE_MIN":
        net.operator(name, [x, net.integers([1])], net.like(x, (5,)), "ReducerOptions")
    for name in "ARG_MAX", "ARG_MIN":
        net.operator(name, [x, net.integers(1)], net.tensor((5,), kind="INT32"))
    expected += [ROWS.max(1), ROWS.min(1), ROWS.argmax(1), ROWS.argmin(1)]
    pixels = simple.reshape(net, x, image.shape)
    simple.pool(net, pixels, "MAX_POOL_2D", (1, 5), (1, 4), SAME)
    apply(net, "SOFTMAX", x, table="SoftmaxOptions", Beta=1.0)
    apply(net, "LOG_SOFTMAX", x)
    return [*expected, ROWS.max(1), np.exp(logs), logs]
