"""A few samples far larger than the rest neither raise a reported SNR nor go unnamed."""

import json

import numpy as np
import pytest

import utcodegen
from tests.quantizer.checks import decibels
from tests.quantizer.networks import RELU, FloatNet

WAVELENGTHS = np.arange(400, 720, 10, dtype=np.float32)
SPECTRA = np.random.default_rng(0).uniform(size=(100, 1, 32)).astype(np.float32)


def spoiled(places, row=WAVELENGTHS):
    samples = SPECTRA.copy()
    samples[places] = row
    return samples


@pytest.fixture
def quantized(tmp_path):
    def quantize(samples, net=None, **options):
        if net is None:
            net = FloatNet()
            net.dense(net.dense(net.real(1, 32), 16, 32, FusedActivationFunction=RELU), 4, 16)
        original, path = net.save(tmp_path / "float.tflite"), tmp_path / "q.tflite"
        result = utcodegen.quantize(original, [samples], path, **options)
        return result, lambda reals: decibels(original, path, [reals])[0]

    return quantize


@pytest.mark.parametrize("places", [[0], [57], [0, 4, 99]])
@pytest.mark.parametrize("method", ["minmax", "percentile", "mse"])
def test_the_figures_are_those_of_the_usual_samples(method, places, quantized):
    result, true_db = quantized(spoiled(places), method=method)
    assert result.output_snr_db[0] == pytest.approx(true_db(SPECTRA), abs=1)
    assert max(db for x in result.layers for db in (x.snr_db, x.own_snr_db)) < 10
    named = [f"sample {n} of in0 reaches 710 and the usual samples only" for n in places]
    assert all(map(str.startswith, result.warnings, [*named, "output 0 keeps only"]))
    assert len(result.warnings) == len(places) + 1


@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize("places", [[0], [0, 4, 99]])
def test_the_default_gives_the_file_that_the_other_samples_alone_give(
    places, activations, quantized, tmp_path
):
    clean, _ = quantized(np.delete(SPECTRA, places, axis=0), activations=activations)
    wanted = (tmp_path / "q.tflite").read_bytes()
    result, _ = quantized(spoiled(places), activations=activations)
    assert (tmp_path / "q.tflite").read_bytes() == wanted
    assert (result.samples, result.output_snr_db) == (100 - len(places), clean.output_snr_db)
    assert ["it was left out" in warning for warning in result.warnings] == [True] * len(places)


def test_a_moderate_outlier_keeps_its_range_and_lowers_the_figure(quantized):
    clean, _ = quantized(SPECTRA)
    result, true_db = quantized(spoiled([0], np.linspace(0, 6, 32)))
    assert result.inputs[0].real_range[1] == pytest.approx(6)
    assert result.output_snr_db[0] == pytest.approx(true_db(SPECTRA), abs=1)
    assert result.output_snr_db[0] < clean.output_snr_db[0] - 6
    assert result.warnings[0].startswith("sample 0 of in0 reaches 6 ")


def test_a_rare_kind_of_loud_data_is_no_outlier(quantized):
    result, true_db = quantized(loud := spoiled(slice(0, None, 10), SPECTRA[::10] * 50))
    assert (result.samples, result.warnings) == (100, ())
    assert true_db(loud[::10]) > 30


def test_a_sample_that_is_large_only_inside_the_model_is_named_too(quantized):
    net, samples = FloatNet(), SPECTRA * np.float32([1e-3] + [1] * 31)
    net.dense(net.MUL(net.real(1, 32), [1000.0] * np.eye(32)[0] + 1), 4, 32)
    samples[8, 0, 0] = 0.5
    result, true_db = quantized(samples, net, float_inputs=True, keep_float=[0])
    assert result.output_snr_db[0] == pytest.approx(true_db(samples[9:]), abs=1)
    assert max(result.layers[1].snr_db, result.layers[1].own_snr_db) < 10
    assert result.warnings[0].startswith("sample 8 gives a far larger output")


def test_a_rare_detection_counts_in_full(quantized):
    net, samples = FloatNet(), SPECTRA[:32] / 2
    net.LOGISTIC(net.FULLY_CONNECTED(net.real(1, 32), np.eye(1, 32) * 20, np.array([-17.0])))
    samples[5, 0, 0] = 1
    result, true_db = quantized(samples, net)
    assert result.output_snr_db[0] == pytest.approx(true_db(samples))
    assert result.warnings == ()


def test_the_command_names_the_file_of_the_sample(cli, tmp_path):
    net = FloatNet()
    net.dense(net.real(1, 32), 4, 32)
    (folder := tmp_path / "samples").mkdir()
    for number, sample in enumerate(spoiled([7])[:24]):
        np.save(folder / f"run{number:02}.npy", sample)
    model, out = net.save(tmp_path / "float.tflite"), tmp_path / "q.tflite"
    status, output, errors = cli("quantize", model, "--calibration", folder, "--out", out, "--json")
    assert status == 0 and "warning: sample 7 (run07.npy) of in0 reaches 710" in errors
    assert json.loads(output)["samples"] == 23
