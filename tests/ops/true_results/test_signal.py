"""The Signal operators on values for which TFLite Micro's integers wrap."""

import numpy as np
import pytest

import utcodegen
from tests.cases.net import Net
from tests.ops.true_results.checks import assert_compiles_to_the_reference, reference
from tests.ops.true_results.layers.signal import (
    LAYERS,
    subtraction,
)


@pytest.mark.parametrize("name", LAYERS)
def test_the_reference_gives_the_true_result(name, tmp_path):
    net = Net()
    x, truths, tolerance = LAYERS[name](net)
    for got, want in zip(reference(net.save(tmp_path / "m.tflite"), [x]), truths, strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)


@pytest.mark.parametrize("core", [None, "cortex-m4"])
def test_compiled_code_gives_it_too(core, tmp_path):
    net = Net()
    sample = [layer(net)[0] for layer in LAYERS.values()]
    assert_compiles_to_the_reference(net.save(tmp_path / "m.tflite"), [sample], core)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"smoothing_bits": 19}, "add up to at most 32"), ({"smoothing": 4097}, "grow without end")],
)
def test_a_noise_estimate_that_could_overflow_is_refused(change, message, tmp_path):
    net = Net()
    subtraction(net)
    net.operators[0].options.update(change)
    with pytest.raises(utcodegen.ModelError, match=message):
        utcodegen.load(net.save(tmp_path / "m.tflite"))
