"""An infinity is a float like any other, and a maximum starts from minus infinity."""

import numpy as np
import pytest

import utcodegen
from tests.cases import simple
from tests.cases.elementwise import apply
from tests.cases.net import RELU, SAME, Net
from tests.true_results.checks import assert_compiles_to_the_reference, reference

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


def test_the_reference_keeps_infinities(tmp_path):
    net = Net()
    expected = layers_on_infinities(net)
    results = reference(net.save(tmp_path / "m.tflite"), [ROWS])
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_allclose(got.ravel(), want.ravel(), rtol=1e-6)


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_compiled_code_keeps_infinities(core, tmp_path):
    net = Net()
    layers_on_infinities(net)
    assert_compiles_to_the_reference(net.save(tmp_path / "m.tflite"), [[ROWS]], core)


@pytest.mark.parametrize("on", ["reference", "host"])
def test_attention_can_find_and_clear_a_fully_masked_row(on, tmp_path):
    from tests.onnx_models.builder import Builder

    net = Builder(opset=17)
    masked = net.Add(net.input(2, 2), np.float32([[-INF, -INF], [0, -INF]]))
    is_empty = net.Equal(net.ReduceMax(masked, axes=[-1]), -INF)
    net.output(net.Where(is_empty, 0.0, net.Softmax(masked)))
    (shares,) = utcodegen.run(net.save(tmp_path / "m.onnx"), net.samples(1), on=on)
    assert shares.tolist() == [[[0, 0], [1, 0]]]


@pytest.mark.parametrize("on", ["reference", "host"])
def test_onnx_pools_pads_and_clamps_keep_infinities(on, tmp_path):
    from tests.onnx_models.builder import Builder

    net = Builder(opset=17)
    x = net.input(1, 5, 4)
    padded = net.Pad(x, np.int64([0, 0, 1, 0, 0, 1]), -INF)
    net.output(net.GlobalMaxPool(padded), net.MaxPool(x, kernel_shape=[6], pads=[1, 1]))
    net.output(net.ReduceMin(x, axes=[-1]), net.Clip(x, float(-LARGEST)), net.Relu(x))
    expected = ROWS.max(1), ROWS.max(1), ROWS.min(1), ROWS.clip(min=-LARGEST), ROWS.clip(min=0)
    results = utcodegen.run(net.save(tmp_path / "m.onnx"), [ROWS[None, None]], on=on)
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got.ravel(), want.ravel())
