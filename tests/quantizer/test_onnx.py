"""Float ONNX models come out as .tflite files with the same inputs and outputs."""

import pytest

import utcodegen
from tests.frontends.onnx import networks
from tests.frontends.onnx.builder import Builder, onnx_runtime
from tests.quantizer.checks import assert_micro_agrees, real_outputs
from tests.running import seed_of
from utcodegen import quant


@pytest.mark.parametrize(("activations", "least"), [("int8", 14), ("int16", 28)])
@pytest.mark.parametrize("network", [*networks.NETWORKS, *networks.SWEEPS])
def test_it_stays_near_onnx_runtime(network, activations, least, request, tmp_path):
    net = Builder(seed_of(request.node.name))
    network(net)
    original, samples, path = net.save(tmp_path / "f.onnx"), net.samples(4), tmp_path / "q.tflite"
    result = utcodegen.quantize(original, samples, path, activations=activations)
    before, after = utcodegen.load(original), utcodegen.load(path)
    assert [(x.name, x.shape) for x in (*after.inputs, *after.outputs)] == [
        (x.name, x.shape) for x in (*before.inputs, *before.outputs)
    ]
    pairs = zip(onnx_runtime(original, samples), real_outputs(path, samples), strict=True)
    assert min(quant.snr(*pair).db for pair in pairs if pair[0].dtype.kind == "f") > least
    floats = any(layer.float_reason for layer in result.layers)
    assert not (floats and network in networks.NETWORKS)
    assert_micro_agrees(path, samples, steps=4 * floats)
