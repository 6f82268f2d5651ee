"""Rounding once with halves to even, in every kernel family."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import utcodegen
from tests import needs, running
from tests.cases import sweep
from tests.frontends.onnx.builder import Builder, onnx_runtime
from tests.running import CORES, seed_of
from utcodegen.driver.compiler import compile_model
from utcodegen.emit import Name
from utcodegen.fixed import EvenRequant
from utcodegen.ir import Graph
from utcodegen.ops.weighted.base import Weighted
from utcodegen.options import Settings
from utcodegen.passes.dead_code import remove_dead_nodes

_LAYERS_EACH = 4


def test_the_reference_rounds_exact_products_to_even():
    ratios, sums = [0.5, 0.375, 2**-9, 0.0123, 1.5], np.arange(-1500, 1500)[:, None]
    requant = EvenRequant.from_ratio(ratios, 3, (-(2**15), 2**15 - 1))
    factors = [
        Fraction(int(m), 2 ** int(r)) for m, r in zip(requant.factor, requant.right, strict=True)
    ]
    exact = [[round(int(total) * factor) + 3 for factor in factors] for total in sums[:, 0]]
    np.testing.assert_array_equal(requant.apply(sums.repeat(len(ratios), 1)), exact)


@pytest.mark.parametrize("zero_point", [-128, -3, 100])
def test_halves_are_rounded_up_only_where_there_are_none(zero_point):
    sums, simpler = np.arange(-(2**12), 2**12), 0
    for odd in range(1, 600, 2):
        requant = EvenRequant.from_ratio(odd / 2**11, zero_point, (-128, 127))
        np.testing.assert_array_equal(requant.simplified().apply(sums), requant.apply(sums))
        simpler += requant.simplified() is not requant
    assert simpler >= 45


def _rounding_once(path):
    """A few layers of a TFLite sweep, with ONNX's rule."""
    graph = utcodegen.load(path)._graph
    graph = remove_dead_nodes(replace(graph, outputs=graph.outputs[:_LAYERS_EACH]))
    return [
        replace(node, op=replace(node.op, rounds_to_even=True))
        if isinstance(node.op, Weighted)
        else node
        for node in graph.nodes
    ]


@pytest.mark.parametrize("core", CORES)
def test_the_tuned_kernels_round_once(core, request, tmp_path):
    path, nodes = tmp_path / "sweep.tflite", []
    for name in "conv", "depthwise", "dense":
        nodes += _rounding_once(sweep(name, seed_of(request.node.name)).save(path))
    outputs = tuple(node.outputs[0] for node in nodes)
    inputs = dict.fromkeys(node.inputs[0] for node in nodes if node.inputs[0] not in outputs)
    model = utcodegen.Model(path, Graph(tuple(nodes), tuple(inputs), outputs))
    build = compile_model(model, Settings(board=core), Name("model"))
    tuned = [call.method.backend != "C++" for call in build.plan.program.calls]
    assert np.mean(tuned) > 0.5
    assert running.check_on_arm(build).mismatch is None
    if core in ("cortex-m0plus", "cortex-m55"):  # whose twins have a branch for it
        assert running.check_on_host(build, flags=("-O0",)).mismatch is None


@pytest.mark.parametrize(
    ("on", "options"),
    [
        ("reference", {}),
        ("host", {}),
        ("emulator", {"optimize": "size"}),
        *(("emulator", {"board": core}) for core in CORES),
    ],
)
def test_halves_round_as_in_onnx_runtime(on, options, tmp_path):
    """With scales that are powers of two, float32 is exact and halves are common."""
    if "board" in options:
        needs.emulator(options["board"])
    net = Builder()

    def weights(*shape):
        return net.DequantizeLinear(net.rng.integers(-9, 10, shape, np.int8), 0.25, np.int8(0))

    x = net.through_codes(net.input(1, 8, 6, 6), 0.5, -3)
    rows = net.Reshape(x, [36, 8])
    results = (
        x,
        net.Conv(x, weights(4, 8, 3, 3), pads=[1] * 4),
        net.Conv(x, weights(8, 1, 3, 3), group=8),
        net.MatMul(rows, weights(8, 5)),
        net.MatMul(net.Transpose(rows), rows),
        net.AveragePool(x, kernel_shape=[2, 2]),
    )
    net.output(*(net.through_codes(real, 0.5, 5) for real in results))
    path, inputs = net.save(tmp_path / "net.onnx"), [np.round(net.samples(2)[0] * 8) / 4]
    outputs = utcodegen.run(path, inputs, on=on, **options)
    for got, want in zip(outputs, onnx_runtime(path, inputs), strict=True):
        np.testing.assert_array_equal(got, want)


def test_pooling_in_int8_is_near_pooling_in_float(tmp_path):
    """NCHW floats go to NHWC codes, through the compiled pools, and back."""
    net, inputs, pools = Builder(seed_of("pooling")), [], []
    for kind, reduce in [("MaxPool", np.max), ("AveragePool", np.mean)] * 4:
        shape = net.rng.integers([1, 2, 5, 5], [3, 9, 12, 12]).tolist()
        window, (down, across) = net.rng.integers(1, 4, (2, 2)).tolist()
        data = net.rng.uniform(-net.pick(0, 1, 5), net.pick(1, 5), (3, *shape)).astype(np.float32)
        params = utcodegen.quant.choose_params(data, np.int8)
        coding = float(params.scale), params.zero_point
        x = net.through_codes(net.input(*shape), *coding)
        pooled = getattr(net, kind)(x, kernel_shape=window, strides=[down, across])
        net.output(net.through_codes(pooled, *coding))
        views = np.lib.stride_tricks.sliding_window_view(data, window, axis=(3, 4))
        pools.append(reduce(views[:, :, :, ::down, ::across], axis=(5, 6)))
        inputs.append(data)
    path = net.save(tmp_path / "pools.onnx")
    layers = [layer for layer in utcodegen.inspect(path).layers if "x" in layer.attributes]
    assert [(x.output.dtype, x.output.shape[3]) for x in layers] == [
        ("int8", data.shape[2]) for data in inputs
    ]
    for got, want in zip(utcodegen.run(path, inputs, on="host"), pools, strict=True):
        assert got.shape == want.shape and np.mean((got - want) ** 2) < 0.005
