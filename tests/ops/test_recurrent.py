"""What the sweeps of LSTM, SVDF and the circular buffer leave out."""

from dataclasses import replace

import numpy as np
import pytest

from tests import running
from tests.cases import recurrent
from tests.cases.net import Net
from utcodegen.api.loading import load
from utcodegen.errors import ModelError
from utcodegen.frontends.tflite.records import ABSENT
from utcodegen.reference import run_graph


def lstm(net):
    return recurrent.lstm(net, "INT8", (1, 3, 5), 6)


def svdf(net):
    return recurrent.svdf(net, "INT8", "INT16", 5, 4)


def rewire(net, position, tensor):
    inputs = list(net.operators[-1].inputs)
    inputs[position] = tensor
    net.operators[-1] = replace(net.operators[-1], inputs=tuple(inputs))


def alter(net, position, **fields):
    net.change(net.operators[-1].inputs[position], **fields)


def set_option(net, **options):
    net.operators[-1].options.update(options)


def assert_equals_tflite_micro(graph, path):
    samples = running.samples_for(graph)
    theirs = running.tflite_micro(path, samples, len(graph.outputs))
    for known, expected in zip(run_graph(graph, samples), theirs, strict=True):
        for value, want in zip(graph.outputs, expected, strict=True):
            running.assert_alike(known[value], want)


@pytest.mark.parametrize(
    ("layer", "damage", "message"),
    [
        (lstm, lambda net: rewire(net, 10, 1), "peepholes"),
        (lstm, lambda net: rewire(net, 16, 1), "a projection"),
        (lstm, lambda net: rewire(net, 21, 1), "layer normalization"),
        (lstm, lambda net: rewire(net, 1, ABSENT), "couples its input and forget gates"),
        (lstm, lambda net: rewire(net, 2, net.input((6, 5))), "must be constants"),
        (lstm, lambda net: set_option(net, FusedActivationFunction=1), "not TANH"),
        (lstm, lambda net: alter(net, 0, shape=(3, 5)), "rank 3"),
        (lstm, lambda net: alter(net, 6, shape=(6, 5)), "must be 6x6"),
        (lstm, lambda net: alter(net, 3, scales=(0.1,) * 6), "quantize it per tensor"),
        (lstm, lambda net: alter(net, 3, zero_points=(1,)), "zero point 0"),
        (lstm, lambda net: alter(net, 19, scales=(64.0,)), "cell state's scale"),
        (lstm, lambda net: alter(net, 19, type="INT8"), "only int16"),
        (svdf, lambda net: set_option(net, Rank=0), "does not divide"),
        (svdf, lambda net: alter(net, 4, shape=(1, 3)), "the state is 1x3"),
        (svdf, lambda net: alter(net, 4, scales=(0.0,)), "scale of 0"),
        (svdf, lambda net: alter(net, 4, scales=(1e-40,)), "multiplier"),
        (lambda net: recurrent.circular_buffer(net, 3, cycles_max=4), None, "once in 4"),
        (lambda net: recurrent.circular_buffer(net, 3), None, "once in 2"),
    ],
)
def test_refusals(layer, damage, message, tmp_path):
    net = Net()
    layer(net)
    if damage:
        damage(net)
    with pytest.raises(ModelError, match=message):
        running.compiled(net.save(tmp_path / "m.tflite"))


def test_int8_weights_on_floats_equal_their_dequantized_twin(tmp_path):
    net = Net()
    recurrent.lstm(net, "FLOAT32", (2, 3, 21), 9, weight_kind="INT8")
    alter(net, 2, scales=tuple(np.linspace(0.001, 0.005, 9)), zero_points=(0,) * 9)
    rewire(net, 7, net.constant(np.eye(9, dtype=np.float32)))  # one gate stays in float
    recurrent.svdf(net, "FLOAT32", "FLOAT32", 13, 5, weight_kind="INT8")
    build = running.compiled(net.save(tmp_path / "hybrid.tflite"))
    assert running.check_on_host(build).mismatch is None

    for index, tensor in enumerate(net.tensors):
        if tensor.type == "INT8":
            codes = np.frombuffer(tensor.data, np.int8).reshape(tensor.shape)
            data = (codes * np.float32(tensor.scales)[:, None]).tobytes()
            net.change(index, type="FLOAT32", data=data, scales=(), zero_points=())
    twin = net.save(tmp_path / "twin.tflite")
    assert_equals_tflite_micro(build.graph, twin)
    tables = [b.plan.program.calls[0].table_bytes for b in (build, running.compiled(twin))]
    assert tables[0] < 0.7 * tables[1]


@pytest.mark.parametrize("core", ["cortex-m3", "cortex-m4"])
def test_weights_too_heavy_for_the_packed_forms(core, tmp_path):
    """Sums pass 24 bits, and a pair of weights leaves its halfword."""
    net = Net()
    for depth in (700, 6):
        recurrent.svdf(net, "INT8", "INT16", depth, 2)
        weights = net.tensors[net.operators[-1].inputs[1]]
        alter(net, 1, data=b"\x80" * len(weights.data), scales=(weights.scales[0] / 50,))
    assert (
        running.check_on_arm(running.compiled(net.save(tmp_path / "m.tflite"), board=core)).mismatch
        is None
    )


def test_gate_multipliers_take_their_product_in_float64(tmp_path):
    """In float32 they differ in their last bits, which takes a long sequence to show."""
    net = Net(5)
    recurrent.lstm(net, "INT8", (50, 50, 30), 64)
    path = net.save(tmp_path / "m.tflite")
    assert_equals_tflite_micro(load(path)._graph, path)


def test_odd_scales_follow_tflite_micro(tmp_path):
    """A multiplier that vanishes, and cells at the ends of the range."""
    net = Net()
    for position, scale in (2, 1e-20), (19, 4.0), (19, 2.0**-30):
        lstm(net)
        alter(net, position, scales=(scale,))
    path = net.save(tmp_path / "m.tflite")
    build = running.compiled(path)
    assert_equals_tflite_micro(build.graph, path)
    assert running.check_on_arm(build).mismatch is None
