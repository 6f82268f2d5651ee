"""Whole models: near the float one, and the same in TFLite Micro as here."""

import numpy as np
import pytest

import utcodegen
from tests import needs, running
from tests.quantizer import networks
from tests.quantizer.checks import assert_micro_agrees, codes, decibels
from tests.running import seed_of
from utcodegen import quant
from utcodegen.reference import run_graph

FORMS = {
    "int8": ({}, 17),
    "int16": ({"activations": "int16"}, 30),
    "int4": ({"weights": "int4"}, 5),
}
ISLANDS = {
    ("islands", "int8"): {"SIN", "RESHAPE", "EXP"},
    ("islands", "int16"): {"SIN", "RESHAPE", "EXP"},
    ("unet", "int16"): {"RESIZE_BILINEAR"},
    ("mlp", "int16"): {"ELU", "LOG_SOFTMAX", "REDUCE_MAX"},
    ("attention", "int16"): {"GATHER"},
    ("fused_recurrent", "int16"): {"SVDF"},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("network", networks.NETWORKS)
def test_a_network_keeps_its_meaning_and_runs_everywhere(network, form, request, tmp_path):
    net = networks.FloatNet(seed_of(request.node.name))
    network(net)
    original, path, (options, least) = net.save(tmp_path / "f.tflite"), tmp_path / "q", FORMS[form]
    samples = net.samples(5)
    result = utcodegen.quantize(original, samples, path, **options)
    floats = {layer.operator for layer in result.layers if layer.float_reason}
    assert floats == ISLANDS.get((network.__name__, options.get("activations", "int8")), set())
    measured = decibels(original, path, samples)
    assert min(measured) > least
    np.testing.assert_allclose(
        np.minimum(result.output_snr_db, 45), np.minimum(measured, 45), atol=1
    )
    assert_micro_agrees(path, samples, steps=4 * bool(floats))
    if network is not networks.fused_recurrent:  # LiteRT has no int16 LSTM, or SVDF without RELU
        inputs = zip(*codes(path, samples), strict=True)
        assert len(next(running.litert(path, inputs, len(measured)))) == len(measured)


@pytest.mark.parametrize("case", ["gru_while_float", "hybrid_dynamic_range", "float16_weights"])
def test_loops_and_narrow_weights_become_wholly_integer(case, tmp_path):
    folder, path = needs.shared() / "cases/traps" / case, tmp_path / "q.tflite"
    samples = [np.load(folder / "golden.npz")["in0"][:2]]
    utcodegen.quantize(folder / "model.tflite", samples, path)
    assert {layer.output.dtype for layer in utcodegen.inspect(path).layers} == {"int8"}
    assert min(decibels(folder / "model.tflite", path, samples)) > 25
    assert_micro_agrees(path, samples)


def test_resnet8(tmp_path):
    cases, path = needs.shared() / "cases/real", tmp_path / "resnet8.tflite"
    original = cases / "resnet8_float/model.tflite"
    calibration = np.load(cases / "resnet8_float/golden.npz")["in0"]
    images = np.load(cases / "resnet8/samples.npz")["x"].reshape(10, 1, 32, 32, 3) + np.float32(128)
    utcodegen.quantize(original, [calibration], path)
    assert_micro_agrees(path, [np.concatenate([calibration, images])], on="host")

    def logits(model):
        graph = utcodegen.load(model)._graph
        (x,), (inputs,) = graph.nodes[-1].inputs, codes(model, [images])
        found = np.array([known[x] for known in run_graph(graph, inputs[:, None])], float)
        return (found - x.type.zero_point) * (x.type.scale or 1)

    # The published int8 model, calibrated on more data, reaches 23 dB.
    assert quant.snr(logits(original), logits(path)).db > 23
