"""The kernels that a quantized normalization spends its time in, on their extreme inputs."""

import pytest

from tests import running
from tests.cases.net import RELU, Net


def _network():
    """`running.samples_for` has flat inputs of the lowest code, whose square is 2^30."""
    net = Net(0)
    a, b = (net.input((3, 70), 2**-15, 0, kind="INT16") for _ in range(2))
    for ratio, activation in (0.3, 0), (2e-4, RELU), (3e-5, 0), (2**-15, 0), (6e-10, 0):
        out = net.tensor((3, 70), 2**-30 / ratio, kind="INT16")
        net.operator("MUL", [a, b], out, "MulOptions", FusedActivationFunction=activation)
    for kind, depth, zero_point in ("INT8", 1, 0), ("INT8", 7, 127), ("UINT8", 130, 3):
        x = net.input((9, depth), 0.1, zero_point, kind=kind)
        out = net.tensor((9, depth), 1 / 128, 0 if kind == "INT8" else 128, kind=kind)
        net.operator("L2_NORMALIZATION", [x], out, "L2NormOptions")
    return net


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4"])
def test_they_equal_the_reference(core, tmp_path):
    build = running.compiled(_network().save(tmp_path / "m.tflite"), board=core)
    assert running.check_on_arm(build).mismatch is None
