"""Integer LSTM and SVDF layers, against the same layers in real arithmetic."""

import numpy as np
import pytest

import utcodegen
from tests.cases.net import NONE, RELU, Net
from tests.ops.true_results.checks import assert_codes_mean, assert_compiles_to_the_reference
from tests.ops.true_results.layers.recurrent import LAYERS, UNITS, lstm, svdf
from utcodegen.export.tflite.encode import encode


@pytest.mark.parametrize("name", LAYERS)
def test_the_reference_gives_the_true_code(name, tmp_path):
    net = Net()
    inputs, out, numbers = LAYERS[name](net)
    (codes,) = utcodegen.run(net.save(tmp_path / "m.tflite"), [inputs], on="reference")
    assert_codes_mean(net, out, codes, numbers, steps=1.3)  # the state is rounded too


@pytest.mark.parametrize("core", [None, "cortex-m4"])
def test_compiled_code_gives_it_too(core, tmp_path):
    net = Net()
    samples = list(zip(*(layer(net)[0] for layer in LAYERS.values()), strict=True))
    assert_compiles_to_the_reference(net.save(tmp_path / "m.tflite"), samples, core)


def test_an_int16_gate_that_would_wrap_is_refused(tmp_path):
    net = Net()
    lstm(net, bias=2**50, kind="INT16")
    with pytest.raises(utcodegen.ModelError, match="let a gate's sum pass"):
        utcodegen.load(net.save(tmp_path / "m.tflite"))


def test_the_relu_that_quantize_had_to_write_stays_ignored(tmp_path):
    net, path = Net(), tmp_path / "m.tflite"
    inputs, out, numbers = svdf(net, NONE)
    net.operators[0].options["FusedActivationFunction"] = RELU
    path.write_bytes(encode(net.record(), "Quantized by utcodegen"))
    assert numbers.min() < -1
    assert_codes_mean(net, out, utcodegen.run(path, [inputs], on="reference")[0], numbers)


def test_the_one_sum_that_still_wraps_is_named(tmp_path):
    net = Net()
    svdf(net)
    time = net.constant(np.full((UNITS, 3), 30000, np.int16), 1e-5)
    net.tensors[net.operators[0].inputs[2]] = net.tensors[time]
    net.change(net.operators[0].inputs[4], shape=(1, 3 * UNITS))
    assert "It then wraps" in utcodegen.inspect(net.save(tmp_path / "m.tflite")).notes[0]
