"""Multipliers, tables and fitted lines, where noise through a model would rarely show a slip."""

from fractions import Fraction

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases import simple
from tests.cases.net import VALID, Net
from utcodegen.fixed import Requant, rescale, split_ratio
from utcodegen.isa.common.line_fit import _first_hit, fit_lines
from utcodegen.lowering.filters import Filters


def agree_with_tflite_micro(path, inputs, on="reference"):
    ours = utcodegen.run(path, [x[None] for x in inputs], on=on)
    (theirs,) = running.tflite_micro(path, [inputs], len(ours))
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(mine[0], other)
    return theirs


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [
        (0, (0, 0)),
        (1, (2**30, 1)),
        (0.75, (3 * 2**29, 0)),
        (1 - 2**-40, (2**30, 1)),
        (2**-32, (2**30, -31)),
        (2**-32 * 0.99, (0, 0)),
    ],
)
def test_split_ratio(ratio, expected):
    assert tuple(map(int, split_ratio(ratio))) == expected


def test_rescale_rounds_twice_as_exact_fractions_do():
    random = np.random.default_rng(0)
    for _ in range(2000):
        value = int(random.integers(-(2**31), 2**31)) >> int(random.integers(31))
        multiplier, bits = (
            int(random.choice([2**30, random.integers(2**30, 2**31)])),
            int(random.integers(32)),
        )
        first = (Fraction(value * multiplier, 2**31) + Fraction(1, 2)) // 1
        second = (Fraction(abs(first), 2**bits) + Fraction(1, 2)) // 1
        assert rescale(value, multiplier, -bits) == (second if first >= 0 else -second)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["CONV_2D", "FULLY_CONNECTED"])
def test_multipliers_equal_tflite_micros_own(kind, seed, tmp_path):
    """Sums near 10**9 straddle a step so finely that the multiplier's low bits decide where."""
    net = Net(seed)
    in_scale, weight_scale = (np.float32(net.random.uniform(1e-4, 2e-4)) for _ in "xw")
    ratio = float(in_scale) * float(weight_scale) / 0.25
    bias = np.array([round(100.5 / ratio)], np.int32)
    shape = (1, 256, 1, 1) if kind == "CONV_2D" else (256, 1)
    weights = net.constant(np.ones((1,) * len(shape), np.int8), weight_scale)
    operands = [net.input(shape, in_scale, 0), weights, net.constant(bias, in_scale * weight_scale)]
    options = {"table": "Conv2DOptions", "Padding": VALID, "StrideH": 1, "StrideW": 1}
    net.operator(kind, operands, net.tensor(shape, 0.25), **(options if kind == "CONV_2D" else {}))
    codes = np.arange(-128, 128, dtype=np.int8).reshape(shape)
    (result,) = agree_with_tflite_micro(net.save(tmp_path / "m.tflite"), [codes])
    assert set(result.ravel()) == {100, 101}


@pytest.mark.parametrize("on", ["reference", "host", "emulator"])
def test_tables_on_every_input(on, tmp_path):
    net, codes = Net(1), np.arange(-128, 128, dtype=np.int8)
    pairs = np.stack(np.meshgrid(codes, codes), axis=-1).reshape(-1, 2)
    inputs = []
    for _ in range(4):
        simple.add(net, net.input((256, 1)), net.input((1, 256)), net.pick(0, 1))
        simple.add(net, net.input((256, 256)), net.input((256, 256)), net.pick(0, 1))
        simple.softmax(net, net.input((512, 2)))
        simple.quantize(net, net.input((256,)), net.any_scale(), net.any_zero_point())
        inputs += [codes[:, None], codes[None], *pairs.T.reshape(2, 256, 256).copy()]
        inputs += [np.vstack([pairs[:256], pairs[-256:]]), codes]
    agree_with_tflite_micro(net.save(tmp_path / "m.tflite"), inputs, on)


@pytest.mark.parametrize("on", ["reference", "host", "emulator"])
def test_quantize_at_halves_and_beyond_numbers(on, tmp_path):
    net = Net()
    simple.quantize(net, net.input((10,), kind="FLOAT32"), 0.5, 3)
    below_half = np.nextafter(np.float32(0.25), np.float32(0))
    real = [0.25, -0.25, below_half, -below_half, 1.25, 1e30, -1e30, np.inf, -np.inf, np.nan]
    (codes,) = utcodegen.run(net.save(tmp_path / "m.tflite"), [np.float32([real])], on=on)
    assert codes[0].tolist() == [4, 2, 3, 3, 6, 127, -128, 127, -128, 3]


def test_softmax_too_flat_for_tflite_micro(tmp_path):
    net = Net()
    for depth in 511, 512, 600, 9000:
        simple.softmax(net, net.input((1, depth), 1e-5))
    assert utcodegen.verify(net.save(tmp_path / "m.tflite")).passed


def test_first_hit_equals_counting():
    random = np.random.default_rng(0)
    for factor, modulus, low, width in random.integers(
        [0, 1, -300, -1], [500, 200, 300, 6], (3000, 4)
    ).tolist():
        hits = (n for n in range(modulus) if (n * factor - low) % modulus <= width)
        assert _first_hit(factor, modulus, low, width) == next(hits, None)


def test_a_fitted_line_gives_the_same_code_for_every_accumulator():
    random = np.random.default_rng(0)
    requant = Requant.from_ratio(2 ** random.uniform(-9, -7, 24), -128, (-128, 127))
    filters = Filters(
        random.integers(-127, 128, (24, 6)), random.integers(-999, 9999, 24), -7, requant
    )
    lines = fit_lines(filters, np.ones(24, int), np.full(24, 6))
    accumulators = np.arange(np.min(filters.range), np.max(filters.range) + 1)[:, None].clip(
        *filters.range
    )
    sums = accumulators - filters.offsets + lines.start
    codes = (((sums * lines.multiplier >> 32) + lines.addend) >> 6).clip(-128, 127)
    np.testing.assert_array_equal(codes, requant.apply(accumulators))
