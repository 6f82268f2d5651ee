"""`verify --against` names the cause wherever a true result differs from TFLite's."""

import numpy as np

import utcodegen
from tests import needs
from tests.cases.net import Net
from tests.ops.true_results.layers import (
    infinities,
    overflow,
    recurrent,
    scales,
    signal,
)


def reasons(path, inputs, peer="tflite-micro"):
    needs.module("tflite_micro"), needs.module("ai_edge_litert")
    check = utcodegen.verify(path, inputs, on="host", against=peer).against
    assert check.passed, check.layers
    return " ".join(layer.explanation for layer in check.layers)


def test_wrapping_and_state(tmp_path):
    net = Net()
    names = (
        "int16",
        "int16 result",
        "product",
        "cumsum zero point",
        "add_n zero point",
        "vanishing multiplier",
    )
    inputs = [x[None] for name in names for x in overflow.LAYERS[name](net)[0]]
    for name in "cell scale", "output scale", "relu", "state zero point":
        inputs.append(recurrent.LAYERS[name](net)[0][:1])
    inputs += [signal.LAYERS[name](net)[0][None] for name in ("rfft", "auto scale", "fine log")]
    text = reasons(net.save(tmp_path / "m.tflite"), inputs)
    for reason in (
        "wrap",
        "once too often",
        "below 2^-32",
        "power of two",
        "copies codes",
        "activation",
    ):
        assert reason in text


def test_scales_and_approximations(tmp_path):
    case = scales.Case()
    (x, a), (y, b) = case.input(), case.input(scale=0.04, zero_point=60)
    case.layer("MAXIMUM", [x, y], np.maximum(a, b))
    case.layer("ZEROS_LIKE", [x], 0 * a)
    scales.long_resizing(case)
    scales.softmaxes(case)
    text = reasons(case.save(tmp_path), [codes[None] for codes in case.sample])
    for reason in "copies codes", "code 0", "drift", "exp(-10)", "-15.5":
        assert reason in text


def test_floats(tmp_path):
    net = Net()
    infinities.layers_on_infinities(net)
    assert "largest float" in reasons(net.save(tmp_path / "m.tflite"), [infinities.ROWS[None]])
