"""Sums that pass 32 bits, or that a large multiplier takes past them, give the true code."""

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases.net import Net
from tests.ops.true_results.checks import (
    assert_codes_mean,
    assert_compiles_to_the_reference,
    reference,
)
from tests.ops.true_results.layers.overflow import LAYERS, NO_BIAS, TOP, dense, reduction


@pytest.mark.parametrize("name", LAYERS)
def test_the_reference_gives_the_true_code(name, tmp_path):
    net = Net()
    inputs, out, numbers = LAYERS[name](net)
    (codes,) = reference(net.save(tmp_path / "m.tflite"), inputs)
    assert_codes_mean(net, out, codes, numbers)


@pytest.mark.parametrize(
    ("core", "optimize"),
    [(None, "speed"), ("cortex-m0plus", "speed"), ("cortex-m3", "size"), ("cortex-m55", "speed")],
)
def test_compiled_code_gives_it_too(core, optimize, tmp_path):
    net = Net()
    sample = [codes for layer in LAYERS.values() for codes in layer(net)[0]]
    path = net.save(tmp_path / "m.tflite")
    assert_compiles_to_the_reference(path, [sample], core, optimize=optimize)


def test_wide_sums_keep_tflite_micros_bits_where_it_does_not_wrap(tmp_path):
    net = Net()
    dense(net, kind="INT16", depth=1100, bias=NO_BIAS, ratio=0.3 / 2**12)
    path = net.save(tmp_path / "m.tflite")
    samples = [[codes] for codes in net.random.integers(-(2**15), 2**15, (40, 5, 1100), np.int16)]
    theirs = [codes for (codes,) in running.tflite_micro(path, samples, 1)]
    np.testing.assert_array_equal(utcodegen.run(path, [np.concatenate(samples)])[0], theirs)


def test_a_dead_filter_with_a_huge_bias_keeps_the_quick_kernel(tmp_path):
    net = Net()
    LAYERS["dead filters"](net)
    (call,) = running.compiled(net.save(tmp_path / "m.tflite")).plan.program.calls
    assert call.method.backend == "DSP"


def test_constant_channels_do_not_overflow_the_next_bias(tmp_path):
    net, bias = Net(), np.int32([TOP - 9])
    x, hidden, out = net.input((1, 4), 1, 0), net.tensor((1, 8), 1, 0), net.tensor((1, 1), 2**25, 0)
    dead = net.constant(np.zeros((8, 4), np.int8), 1), net.constant(np.full(8, 99, np.int32), 1)
    net.operator("FULLY_CONNECTED", [x, *dead], hidden)
    last = net.constant(np.full((1, 8), 127, np.int8), 1), net.constant(bias, 1)
    net.operator("FULLY_CONNECTED", [hidden, *last], out)
    (codes,) = utcodegen.run(net.save(tmp_path / "m.tflite"), [np.zeros((1, 1, 4), np.int8)])
    assert codes.item() == 64


def test_a_multiplier_too_small_for_a_long_sum_is_refused(tmp_path):
    net = Net()
    reduction(net, "SUM", np.sum, "INT16", 2**19, scale=2**33)
    with pytest.raises(utcodegen.ModelError, match=r"below 2\^-32 would lose the result"):
        utcodegen.load(net.save(tmp_path / "m.tflite"))
