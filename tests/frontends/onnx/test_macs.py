"""MAC counts are those of the file, whatever the front end makes of a layer."""

import numpy as np
import pytest

import utcodegen
from tests.frontends.onnx.builder import Builder


@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize(("groups", "dilation"), [(1, 1), (8, 1), (2, 1), (1, 3), (4, 2)])
def test_a_transposed_convolution_counts_no_inserted_zeros(groups, dilation, coded, tmp_path):
    net = Builder()
    x, codes = net.input(1, 8, 5, 6), net.rng.integers(-99, 99, (8, 2, 3, 3), np.int8)
    x, weights = net.through_codes(x, 0.03) if coded else x, net.DequantizeLinear(codes, 0.01)
    y = net.Relu(net.ConvTranspose(x, weights, group=groups, dilations=[dilation, 1]))
    net.output(net.through_codes(y, 0.1) if coded else y)
    assert utcodegen.inspect(net.save(tmp_path / "m.onnx")).macs == 5 * 6 * codes.size


def test_a_layer_whose_result_is_wanted_in_several_forms_counts_once(tmp_path):
    net = Builder()
    weights = net.DequantizeLinear(net.rng.integers(-99, 99, (16, 4), np.int8), 0.01)
    y = net.MatMul(net.through_codes(net.input(1, 16), 0.03), weights)
    net.output(y, net.through_codes(y, 0.1), net.through_codes(y, 0.07))
    assert utcodegen.inspect(net.save(tmp_path / "m.onnx")).macs == 16 * 4
