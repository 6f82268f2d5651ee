"""An infinity is a float like any other, and a maximum starts from minus infinity."""

import numpy as np
import pytest

import utcodegen
from tests.cases.net import Net
from tests.ops.true_results.checks import assert_compiles_to_the_reference, reference
from tests.ops.true_results.layers.infinities import INF, LARGEST, ROWS, layers_on_infinities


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
    from tests.frontends.onnx.builder import Builder

    net = Builder(opset=17)
    masked = net.Add(net.input(2, 2), np.float32([[-INF, -INF], [0, -INF]]))
    is_empty = net.Equal(net.ReduceMax(masked, axes=[-1]), -INF)
    net.output(net.Where(is_empty, 0.0, net.Softmax(masked)))
    (shares,) = utcodegen.run(net.save(tmp_path / "m.onnx"), net.samples(1), on=on)
    assert shares.tolist() == [[[0, 0], [1, 0]]]


@pytest.mark.parametrize("on", ["reference", "host"])
def test_onnx_pools_pads_and_clamps_keep_infinities(on, tmp_path):
    from tests.frontends.onnx.builder import Builder

    net = Builder(opset=17)
    x = net.input(1, 5, 4)
    padded = net.Pad(x, np.int64([0, 0, 1, 0, 0, 1]), -INF)
    net.output(net.GlobalMaxPool(padded), net.MaxPool(x, kernel_shape=[6], pads=[1, 1]))
    net.output(net.ReduceMin(x, axes=[-1]), net.Clip(x, float(-LARGEST)), net.Relu(x))
    expected = ROWS.max(1), ROWS.max(1), ROWS.min(1), ROWS.clip(min=-LARGEST), ROWS.clip(min=0)
    results = utcodegen.run(net.save(tmp_path / "m.onnx"), [ROWS[None, None]], on=on)
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got.ravel(), want.ravel())
