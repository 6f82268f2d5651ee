"""`utcodegen.simulate`, the helper for users' own tests."""

import json

import numpy as np
import pytest

import utcodegen
from tests.cases import sweep
from utcodegen.support.assets import BOARDS, EXAMPLES
from utcodegen.toolchains import workspace

DIGITS = EXAMPLES / "digits/digits.tflite"
SAMPLES = EXAMPLES / "digits/samples.npz"


def test_it_compiles_once_and_takes_codes_or_real_values(monkeypatch):
    codes = np.load(SAMPLES)["in0"]
    (expected,) = utcodegen.run(DIGITS, [codes], on="reference")
    with utcodegen.simulate(DIGITS, board=BOARDS / "pico.toml") as digits:
        assert digits.verify().passed
        np.testing.assert_array_equal(digits.run([codes])[0], expected, strict=True)
        monkeypatch.delattr(workspace, "run_tool")
        (scores,) = digits.predict([(codes + 128.0) / 255])
        np.testing.assert_array_equal(scores, (expected + np.float32(128)) / 256, strict=True)
        (white,), (clipped,) = (digits.predict([np.full((8, 8), n)]) for n in (1, 99))
        np.testing.assert_array_equal(white, clipped)
        with pytest.raises(utcodegen.InputError, match="holds NaN"):
            digits.predict([np.full((8, 8), np.nan)])
    with pytest.raises(utcodegen.InputError, match="has ended"):
        digits.run([codes])


def test_each_call_starts_from_reset(tmp_path):
    path = sweep("variables", 1).save(tmp_path / "state.tflite")
    inputs = [np.full((2, *port.shape), 9, port.dtype) for port in utcodegen.load(path).inputs]
    with utcodegen.simulate(path) as model:
        sequence, again, apart = (model.run(inputs, reset=r) for r in (False, False, True))
    np.testing.assert_equal(sequence, again)
    np.testing.assert_equal([y[1] for y in apart], [y[0] for y in sequence])
    assert any((y[0] != y[1]).any() for y in sequence)


def test_the_reference_is_not_verified_against_itself():
    with (
        utcodegen.simulate(DIGITS, on="reference") as digits,
        pytest.raises(utcodegen.InputError, match="itself"),
    ):
        digits.verify()


def test_run_gives_real_values_when_asked(cli):
    command = "run", DIGITS, "--input", SAMPLES, "--on", "reference", "--json"
    codes, reals = (
        np.array(json.loads(cli(*command, *more)[1])["out0"]) for more in ([], ["--real"])
    )
    np.testing.assert_array_equal(reals, (codes + 128) / 256)
