"""Seeded models: ONNX Runtime = the reference = the host build = the Arm binary."""

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.frontends.onnx import networks
from tests.frontends.onnx.builder import Builder, onnx_runtime, quantized
from tests.running import seed_of
from utcodegen.ops.pool import Pool2D
from utcodegen.ops.strided import Strided
from utcodegen.ops.weighted.base import Weighted

UNSIGNED = {"activations": "QUInt8", "weights": "QUInt8"}
FORMS = {
    "float": None,
    "int8": {"per_channel": True},
    "uint8": UNSIGNED,
    "uint8_by_channel": {**UNSIGNED, "per_channel": True},
    "int4": {"weights": "QInt4", "per_channel": True},
    "int16": {"activations": "QInt16", "extra_options": {"ActivationSymmetric": True}},
    "uint16": {"activations": "QUInt16"},
    "qoperator_int8": {"form": "QOperator", "per_channel": True},
    "qoperator_uint8": {"form": "QOperator", **UNSIGNED},
}
QDQ = [form for form in FORMS if form != "float" and "qoperator" not in form]
# Averages often land on a half, where ONNX Runtime's float32 errors decide.
AVERAGING = networks.pools, networks.resizing, networks.tensorflow_cnn, networks.pytorch_cnn


@pytest.fixture
def model(request, tmp_path):
    def write(network, form):
        net = Builder(seed_of(request.node.name))
        network(net)
        path, inputs = net.save(tmp_path / "net.onnx"), net.samples(3)
        return quantized(path, inputs, **FORMS[form]) if FORMS[form] else path, inputs

    return write


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("network", networks.SWEEPS + networks.NETWORKS)
def test_signed_layers_equal_onnx_runtime(network, form, model):
    path, inputs = model(network, form)
    loaded = utcodegen.load(path)
    for node in loaded._graph.nodes if form in QDQ else ():
        if isinstance(node.op, Weighted | Pool2D) or (node.macs() and "16" not in form):
            assert node.outputs[0].type.dtype == ("int16" if "16" in form else "int8"), node.origin
    outputs = utcodegen.run(loaded, inputs, on="reference")
    for got, want in zip(outputs, onnx_runtime(path, inputs), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        error, span = np.abs(got - want), np.ptp(np.append(want, 0))
        if form == "float" or "16" in form:
            assert error.max() <= 2e-4 * span
        else:
            assert error.max() <= 0.05 * span
            assert network in AVERAGING or np.mean(error > 1e-4 * span) <= 0.005 + 1 / want.size


@pytest.mark.parametrize("form", ["float", "int8", "qoperator_uint8"])
@pytest.mark.parametrize(
    ("network", "count"),
    [(networks.pytorch_cnn, 1), (networks.signal, 1), (networks.tensorflow_cnn, 0)],
)
def test_only_a_channels_first_input_is_transposed(network, count, form, model):
    nodes = utcodegen.load(model(network, form)[0])._graph.nodes
    assert sum(isinstance(node.op, Strided) for node in nodes) == count


@pytest.mark.parametrize(
    ("network", "form", "core"),
    [
        (networks.pytorch_cnn, "uint8_by_channel", "cortex-m4"),
        (networks.transposed_convolutions, "uint8", "cortex-m4"),
        (networks.pools, "qoperator_int8", "cortex-m4"),
    ],
)
def test_compiled_code_equals_the_reference(network, form, core, model):
    build = running.compiled(model(network, form)[0], board=core)
    assert running.check_on_arm(build).mismatch is None


def test_host_build_under_sanitizers(model):
    build = running.compiled(model(networks.pytorch_cnn, "uint16")[0])
    assert running.check_on_host(build).mismatch is None
