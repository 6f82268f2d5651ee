"""Each way to quantize floats, on the values that noise would miss."""

import numpy as np
import pytest

from tests import running
from tests.cases import simple
from tests.cases.net import Net
from utcodegen.verification.execution import compare

_SIZE = 1200


@pytest.mark.parametrize(("core", "searches"), [("cortex-m4", 0), ("cortex-m0plus", 2)])
def test_ties_their_neighbours_and_extremes(core, searches, tmp_path):
    net = Net()
    x = net.input((_SIZE,), kind="FLOAT32")
    for coding in (1.0, 3, "INT8"), (1.0, 0, "INT16"), (2 / 255, 128, "UINT8"):
        simple.quantize(net, x, *coding)
    build = running.compiled(net.save(tmp_path / "m.tflite"), board=core)
    assert sum("search" in call.method.task for call in build.plan.program.calls) == searches

    halves = np.arange(_SIZE, dtype=np.float32) / 2 - _SIZE / 4
    ties = halves, halves * np.float32(2 / 255), halves * 127
    special = np.float32([np.inf, -np.inf, np.nan, -np.nan, -0.0, 2**31, -(2**31), 2**22, 1e-44])
    samples = [
        *ties,
        *(np.nextafter(tie, np.float32(limit)) for tie in ties for limit in (-np.inf, np.inf)),
        np.resize(special, _SIZE),
        np.frombuffer(net.random.bytes(4 * _SIZE), np.float32),
    ]
    with build.workspace() as workspace:
        runner = running.emulated(build, workspace)
        assert compare(build, runner, [(sample,) for sample in samples]).mismatch is None
