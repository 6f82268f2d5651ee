"""A bias that is no whole number of accumulator steps keeps its fraction, in integer kernels."""

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.frontends.onnx.builder import Builder, onnx_runtime
from tests.running import CORES
from utcodegen.driver.compiler import compile_model
from utcodegen.emit import Name
from utcodegen.ops.weighted.base import Weighted
from utcodegen.options import Settings

CHANNELS = 16


def narrow_codes(net, x, bits, zero_point):
    """As Brevitas exports few bits: bytes that are clipped. They span 0 to 3, or -3 to 3."""
    signed = zero_point is not None
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    dtype, scale = np.int8 if signed else np.uint8, np.float32(net.rng.uniform(2.9, 3.1) / high)
    coding = scale, dtype(zero_point or 0)
    codes = net.Clip(net.QuantizeLinear(x, *coding), dtype(low), dtype(high))
    return net.DequantizeLinear(codes, *coding), scale


def narrow_weights(net, shape, bits, axis=0):
    real, top = net.weights(*shape), 2 ** (bits - 1) - 1
    others = tuple(other for other in range(real.ndim) if other != axis)
    scales = np.abs(real).max(axis=others, keepdims=True) / np.float32(top)
    codes = np.rint(real / scales).astype(np.int8)
    return net.DequantizeLinear(codes, scales.ravel(), axis=axis), scales.ravel()


def network(weight_bits, bits, zero_points=(None,), on_step=False):
    """Each kind of weighted layer, the last with its bias in a batch normalization."""
    net = Builder(weight_bits * 10 + bits)
    x, scale = narrow_codes(net, net.input(1, CHANNELS, 6, 6), bits, 0)
    for layer, shape, axis, attributes in (
        (net.Conv, (CHANNELS, CHANNELS, 1, 1), 0, {}),
        (net.Conv, (CHANNELS, 1, 3, 3), 0, {"group": CHANNELS}),
        (net.ConvTranspose, (CHANNELS, CHANNELS, 2, 2), 1, {"strides": [2, 2]}),
        (net.Conv, (CHANNELS, CHANNELS, 3, 3), 0, {"strides": [3, 3]}),
        (net.Gemm, (CHANNELS, 4 * CHANNELS), 0, {"transB": 1}),
    ):
        x = net.Flatten(x) if len(shape) == 2 else x
        weights, scales = narrow_weights(net, shape, weight_bits, axis)
        bias, step = net.rng.uniform(0, 0.6, CHANNELS).astype(np.float32), scale * scales
        x = layer(x, weights, np.rint(bias / step) * step if on_step else bias, **attributes)
        if len(shape) == 2 and not on_step:
            x = net.BatchNormalization(x, *net.rng.uniform(0.5, 1.5, (4, CHANNELS)).astype("f"))
        x, scale = narrow_codes(net, x, bits, zero_points[len(net.outputs) % len(zero_points)])
        net.output(x)
    return net


def weighted_nodes(path):
    return [node for node in utcodegen.load(path)._graph.nodes if isinstance(node.op, Weighted)]


def share_that_differs(net, path):
    inputs = net.samples(40)
    pairs = zip(
        utcodegen.run(path, inputs, on="reference"), onnx_runtime(path, inputs), strict=True
    )
    return max(np.mean(~np.isclose(ours, theirs, atol=1e-6)) for ours, theirs in pairs)


@pytest.mark.parametrize("zero_point", [None, 0])
@pytest.mark.parametrize(("weight_bits", "bits"), [(2, 2), (3, 3), (4, 4), (8, 2), (8, 3), (6, 4)])
def test_a_network_of_few_bits_gives_the_codes_of_onnx_runtime(
    weight_bits, bits, zero_point, tmp_path
):
    net = network(weight_bits, bits, [zero_point])
    path = net.save(tmp_path / "m.onnx")
    assert share_that_differs(net, path) < 0.002
    kinds = [kind.element_name for node in weighted_nodes(path) for kind in node.input_types]
    assert kinds == ["int8", "int8", "int32"] * 5


@pytest.mark.parametrize("core", CORES)
def test_the_tuned_kernels_take_such_layers(core, tmp_path):
    model = utcodegen.load(network(3, 5, (None, 1)).save(tmp_path / "m.onnx"))
    build = compile_model(model, Settings(board=core), Name("model"))
    methods = [call.method for call in build.plan.program.calls]
    assert sum(method.backend != "C++" for method in methods) >= 5
    assert running.check_on_arm(build).mismatch is None
    if core in ("cortex-m0plus", "cortex-m55"):  # whose twins add the zero point in their own way
        assert running.check_on_host(build, flags=("-O0",)).mismatch is None


def test_biases_on_the_step_leave_the_layers_as_the_file_has_them(tmp_path):
    nodes = weighted_nodes(network(3, 3, on_step=True).save(tmp_path / "m.onnx"))
    assert [node.inputs[1].type.element_name for node in nodes] == ["int4"] * 5
    assert all(node.requant().zero_point == node.outputs[0].type.zero_point for node in nodes)


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("output_scale", [0.0031, 0.00073])
def test_a_step_that_is_coarser_than_the_outputs_takes_wider_weights(output_scale, dtype, tmp_path):
    net = Builder()
    coding, codes = (0.1, dtype(0)), np.diag(np.full(CHANNELS, 127, np.int8))
    x = net.DequantizeLinear(net.QuantizeLinear(net.input(1, CHANNELS), *coding), *coding)
    y = net.Gemm(x, net.DequantizeLinear(codes, 0.1), net.weights(CHANNELS) / 200)
    net.output(net.QuantizeLinear(y, output_scale, dtype(0)))
    path, inputs = net.save(tmp_path / "m.onnx"), [np.zeros((1, 1, CHANNELS), np.float32)]
    ours, theirs = utcodegen.run(path, inputs)[0], onnx_runtime(path, inputs)[0]
    assert np.abs(ours - theirs).sum() <= 1
    assert [node.inputs[0].type.dtype for node in weighted_nodes(path)] == [dtype]


def test_weights_with_a_zero_point_gain_where_their_channel_has_room(tmp_path):
    """One scale serves the layer, and one channel's large weights make its step coarse."""
    net = Builder()
    codes = net.rng.integers(96, 105, (CHANNELS, 1, 3, 3)).astype(np.uint8)
    codes[0, 0, 0, :2] = 0, 255
    x = net.through_codes(net.input(1, CHANNELS, 6, 6), 0.1)
    weights = net.DequantizeLinear(codes, 0.13, np.uint8(100))
    y = net.Conv(x, weights, net.weights(CHANNELS), group=CHANNELS)
    net.output(net.through_codes(y, 0.031, -128))
    path = net.save(tmp_path / "m.onnx")
    assert share_that_differs(net, path) < 0.002
    assert [node.inputs[1].type.element_name for node in weighted_nodes(path)] == ["int8"]
