"""Normalizations keep quiet rows, however a file spells them."""

import numpy as np
import pytest

import utcodegen
from tests import needs
from tests.frontends.onnx.builder import Builder, onnx_runtime
from tests.quantizer import norms
from tests.quantizer.checks import assert_micro_agrees, codes, decibels, real_outputs
from tests.quantizer.networks import SAME, VALID, FloatNet
from utcodegen import quant
from utcodegen.frontends.tflite.decode import decode

# How many times quieter than the loudest a row may be.
DEPTHS = {"int8": 30, "int16": 1000}


def rows(shape, axes, depth, count=24, seed=0):
    """Noise about a small mean, whose level differs from row to row."""
    random = np.random.default_rng(seed)
    one_each = [1 if axis in axes else n for axis, n in enumerate(shape)]
    levels = depth ** -random.uniform(size=(count, *one_each))
    return [np.float32(levels * random.normal(0.3, 1, (count, *shape)))]


def saved(spelling, shape, folder):
    if spelling.__name__.startswith("onnx"):
        net = Builder()
        net.output(spelling(net, net.input(*shape), shape))
        return net.save(folder / "float.onnx")
    net = FloatNet()
    spelling(net, net.real(*shape), shape)
    return net.save(folder / "float.tflite")


def best_possible(original, path, reals):
    """In dB: the float model, with its input and output rounded as the quantized one's are."""
    model = utcodegen.load(path)
    taken, given = (
        quant.Params(x.scale, x.zero_point, x.dtype) for x in model.inputs + model.outputs
    )
    (found,) = real_outputs(original, [quant.dequantize(*codes(path, reals), taken)])
    found = quant.dequantize(quant.quantize(found, given), given)
    return quant.snr(real_outputs(original, reals)[0], found).db


def operators(path):
    return [operator.name for operator in decode(path.read_bytes()).operators]


@pytest.mark.parametrize("activations", DEPTHS)
@pytest.mark.parametrize("spelling", norms.SPELLINGS)
def test_quiet_rows_lose_little_more_than_rounding_the_input_does(spelling, activations, tmp_path):
    (shape, axes), path = norms.SPELLINGS[spelling], tmp_path / "q.tflite"
    original, depth = saved(spelling, shape, tmp_path), DEPTHS[activations]
    result = utcodegen.quantize(original, rows(shape, axes, depth), path, activations=activations)
    unseen = rows(shape, axes, depth, seed=1)
    # In int16, the mean of a row is rounded as coarsely as its elements, which costs 3 dB.
    least = min(best_possible(original, path, unseen), 50) - (1 if activations == "int8" else 5)
    assert decibels(original, path, unseen)[0] > least
    assert not any(layer.float_reason for layer in result.layers)
    assert_micro_agrees(path, unseen)


def test_the_shared_layer_norm_reaches_20_db_in_three_layers(tmp_path):
    folder, path = needs.shared() / "field/to_quantize/layer_norm", tmp_path / "q.tflite"
    calibration, test = (np.load(folder / f"{name}.npz") for name in ("calibration", "test"))
    utcodegen.quantize(folder / "model.onnx", [calibration["in0"]], path)
    assert quant.snr(test["out0"], real_outputs(path, [test["in0"]])[0]).db > 20
    assert operators(path) == ["FULLY_CONNECTED", "L2_NORMALIZATION", "FULLY_CONNECTED"]
    assert_micro_agrees(path, [test["in0"]], on="host")


@pytest.mark.parametrize(("activations", "least"), [("int8", 16), ("int16", 40)])
@pytest.mark.parametrize("spelling", [norms.onnx_layer, norms.onnx_instance, norms.keras_layer])
def test_rows_far_quieter_than_any_sample_survive(spelling, activations, least, tmp_path):
    (shape, axes), path = norms.SPELLINGS[spelling], tmp_path / "q.tflite"
    original = saved(spelling, shape, tmp_path)
    utcodegen.quantize(original, rows(shape, axes, 1), path, activations=activations)
    loud, quiet = (rows(shape, axes, depth, seed=1) for depth in (1, DEPTHS[activations]))
    assert decibels(original, path, loud)[0] > 29
    assert decibels(original, path, quiet)[0] > least
    assert_micro_agrees(path, quiet)


@pytest.mark.parametrize("activations", DEPTHS)
@pytest.mark.parametrize("spelling", [norms.onnx_layer, norms.onnx_l2, norms.onnx_instance])
def test_silent_and_one_sided_rows_harm_nothing(spelling, activations, tmp_path):
    (shape, axes), path = norms.SPELLINGS[spelling], tmp_path / "q.tflite"
    original, (x,) = saved(spelling, shape, tmp_path), rows(shape, axes, 1)
    x = x.clip(min=0)
    x[::3] = 0
    utcodegen.quantize(original, [x], path, activations=activations)
    assert decibels(original, path, [x])[0] > 30
    assert_micro_agrees(path, [x])


@pytest.mark.parametrize(("padding", "left"), [(VALID, []), (SAME, ["MUL", "ADD"])])
def test_the_layers_around_take_in_what_they_can(padding, left, tmp_path):
    """The offset cannot pass padding. Keras's epsilon becomes an extra element of each row."""
    net, path = FloatNet(), tmp_path / "q.tflite"
    x = net.conv(net.real(1, 6, 6, 4), 16, 1, 1, 4, activation=0)
    y = norms.keras_layer(net, x, (1, 6, 6, 16))
    net.conv(y, 8, 3, 3, 16, padding=padding), net.dense(y, 4, 16)
    original, samples = net.save(tmp_path / "float.tflite"), net.samples(24)
    utcodegen.quantize(original, samples, path)
    norm = ["PADV2", "L2_NORMALIZATION", "STRIDED_SLICE"]
    assert operators(path) == ["CONV_2D", *norm, *left, "CONV_2D", "FULLY_CONNECTED"]
    assert min(decibels(original, path, samples)) > 27
    assert_micro_agrees(path, samples)


def test_a_row_too_long_for_one_sum_is_still_integer(tmp_path):
    shape, path = (1, 300, 400, 1), tmp_path / "q.tflite"
    original = saved(norms.keras_instance, shape, tmp_path)
    x = np.float32(np.random.default_rng(0).uniform(size=(1, *shape)) < 0.9)
    result = utcodegen.quantize(original, [x], path)
    assert not any(layer.float_reason for layer in result.layers)
    assert decibels(original, path, [x])[0] > 30
    assert_micro_agrees(path, [x])


@pytest.mark.parametrize("spelling", [norms.onnx_old_layer, norms.onnx_old_l2, norms.onnx_by_hand])
def test_keeping_one_part_float_keeps_the_whole_exact(spelling, tmp_path):
    (shape, axes), path = norms.SPELLINGS[spelling], tmp_path / "q.tflite"
    original, samples = saved(spelling, shape, tmp_path), rows(shape, axes, 1e7)
    edges = {"float_inputs": True, "float_outputs": True}
    kept = [0, 7, 8] if spelling is norms.onnx_old_layer else [0]
    utcodegen.quantize(original, samples, path, keep_float=kept, **edges)
    assert decibels(original, path, samples)[0] > 80
    assert_micro_agrees(path, samples, steps=1e-5)


def _deviation(net, x):
    return net.SQRT(net.ADD(net.mean(net.SQUARED_DIFFERENCE(x, net.mean(x, -1)), -1), 1e-5))


LOOK_ALIKES = {
    "the mean stays": lambda net, x: net.DIV(x, _deviation(net, x)),
    "a mean distance": lambda net, x: net.DIV(x, net.SQRT(net.SQUARE(net.mean(net.ABS(x), -1)))),
    "a fourth root": lambda net, x: net.DIV(x, net.SQRT(_deviation(net, x))),
    "half of the row": lambda net, x: net.MUL(
        x, net.RSQRT(net.mean(net.SQUARE(net.SLICE(x, [0, 0], [1, 2**15])), -1))
    ),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_what_only_looks_like_a_normalization_keeps_its_meaning(name, tmp_path):
    net, path = FloatNet(), tmp_path / "q.tflite"
    LOOK_ALIKES[name](net, net.real(1, 2**16))
    original = net.save(tmp_path / "float.tflite")
    samples = [np.float32(np.linspace(1, 3, 2**16)).reshape(1, 1, -1)]
    utcodegen.quantize(original, samples, path, activations="int16")
    assert decibels(original, path, samples)[0] > 50


@pytest.mark.parametrize("gain", ["none", "computed"])
def test_another_division_by_a_level_stays_float_and_keeps_quiet_rows(gain, tmp_path):
    net, path, shape = FloatNet(), tmp_path / "q.tflite", (1, 12, 48)
    x = net.real(*shape)
    if gain == "none":
        net.DIV(x, _deviation(net, x))
    else:
        norms.keras(net, x, [-1], net.ADD(net.mean(x, 1), 1.0), 0.0)
    original, samples = net.save(tmp_path / "float.tflite"), rows(shape, (2,), 30)
    result = utcodegen.quantize(original, samples, path)
    assert decibels(original, path, samples)[0] > best_possible(original, path, samples) - 1.5
    assert any("part of a normalization" in (layer.float_reason or "") for layer in result.layers)
    assert_micro_agrees(path, samples)


@pytest.mark.parametrize("power", [1, 2])
def test_lp_normalization_is_read_as_onnx_runtime_runs_it(power, tmp_path):
    net = Builder()
    net.output(net.LpNormalization(net.input(2, 5, 3), axis=1, p=power))
    path, (x,) = net.save(tmp_path / "float.onnx"), net.samples(3)
    x[0, 1] = 0
    np.testing.assert_allclose(real_outputs(path, [x]), onnx_runtime(path, [x]), atol=1e-6)
