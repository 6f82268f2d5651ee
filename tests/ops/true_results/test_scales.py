"""Operators that TFLite runs on bare codes, or approximates, honour every scale."""

from functools import partial

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases import simple
from tests.cases.elementwise import apply
from tests.cases.net import Net
from tests.ops.true_results.checks import (
    assert_codes_mean,
    assert_compiles_to_the_reference,
    reference,
)
from tests.ops.true_results.layers.scales import (
    GROUPS,
    Case,
)


@pytest.mark.parametrize("build", GROUPS)
def test_the_reference_gives_the_true_code(build, tmp_path):
    case = Case()
    build(case)
    results = reference(case.save(tmp_path), case.sample)
    for (tensor, (numbers, steps)), codes in zip(case.truths.items(), results, strict=True):
        assert_codes_mean(case.net, tensor, codes, numbers, steps)


@pytest.mark.parametrize("core", [None, "cortex-m4"])
def test_compiled_code_gives_it_too(core, tmp_path):
    case = Case()
    for build in GROUPS:
        build(case)
    assert_compiles_to_the_reference(case.save(tmp_path), [case.sample], core)


@pytest.mark.parametrize("on", ["reference", "host"])
def test_comparisons_tell_fine_steps_apart(on, tmp_path):
    case, codes, expected = Case(), np.arange(-20, 20), []
    for kind, scales in (
        ("INT8", (2**-11, 2**-10)),
        ("INT16", (2**-15,) * 2),
        ("INT8", (2**-30, 2**-9)),
    ):
        (x, a), (y, b) = map(
            partial(case.input, zero_point=0, kind=kind, codes=codes), [(40, 1), (40,)], scales
        )
        for name, relation in ("EQUAL", np.equal), ("GREATER", np.greater):
            apply(case.net, name, x, y, kind="BOOL")
            expected.append(relation(a, b))
    path = case.net.save(tmp_path / "m.tflite")
    results = utcodegen.run(path, [x[None] for x in case.sample], on=on)
    np.testing.assert_array_equal(np.concatenate(results), expected)


def test_scales_that_differ_too_little_to_matter_cost_nothing(tmp_path):
    net = Net()
    out = simple.reshape(net, net.input((2, 3), 0.1, 0), (6,))
    net.change(out, scales=(0.10001,))
    assert not running.compiled(net.save(tmp_path / "m.tflite")).plan.program.calls


@pytest.mark.parametrize(("name", "scales"), [("ADD", (0.1, 0.2, 0.1)), ("MUL", (0.1,) * 3)])
def test_int32_arithmetic_that_would_ignore_scales_is_refused(name, scales, tmp_path):
    net = Net()
    apply(
        net, name, *(net.input((3,), scale, 0, "INT32") for scale in scales[:2]), out=(scales[2], 0)
    )
    with pytest.raises(utcodegen.ModelError, match="scales that it would have to ignore"):
        utcodegen.load(net.save(tmp_path / "m.tflite"))
