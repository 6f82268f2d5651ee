"""Layers that GCC 12 miscompiles without `ut/gcc_faults.hpp`. Sanitizers would hide that."""

import numpy as np

from tests import running
from tests.cases.net import Net
from tests.cases.weighted import depthwise
from tests.frontends.onnx.builder import Builder


def test_no_kernel_is_dropped_as_idle(tmp_path):
    net, scale, zero = Builder(), np.float32(0.02), np.int8(0)
    weights = np.random.default_rng(0).integers(-127, 128, (16, 10), np.int8)
    x = net.QuantizeLinear(net.input(1, 16), scale, np.int8(-128))
    y = net.QLinearMatMul(x, scale, np.int8(-128), weights, scale, zero, 4 * scale, np.int8(-88))
    net.output(net.DequantizeLinear(y, 4 * scale, np.int8(-88)))
    build = running.compiled(net.save(tmp_path / "dense.onnx"), board="cortex-m55")
    assert running.check_on_host(build, flags=()).mismatch is None


def test_helium_chooses_between_a_row_and_the_padding(tmp_path):
    net = Net()
    depthwise(net, net.input((1, 4, 1, 32)), (4, 1), (2, 2), style="usual")
    build = running.compiled(net.save(tmp_path / "tall.tflite"), board="cortex-m55")
    assert running.check_on_arm(build).mismatch is None
