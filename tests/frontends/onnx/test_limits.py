"""Small ONNX files that ask for endless work, and values of the wrong kind."""

import numpy as np
import pytest

import utcodegen
from tests.frontends.onnx.builder import Builder, helper, onnx
from utcodegen import limits

SIDE = 4096
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]


def load(net, path, *functions):
    graph = helper.make_graph(net.nodes, "net", net.inputs, net.outputs, net.constants)
    onnx.save(helper.make_model(graph, opset_imports=OPSETS, functions=functions), path)
    return utcodegen.load(path)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda net, x: net.ConstantOfShape([SIDE, SIDE]), limits.FOLDING.what),
        (lambda net, x: net.Range(0, SIDE**2, 1), limits.FOLDING.what),
        (lambda net, x: net.Expand([1.0], [SIDE, SIDE]), limits.FOLDING.what),
        (lambda net, x: net.Identity(net.input(SIDE, SIDE)), limits.ONNX_ELEMENTS.what),
        (lambda net, x: net.Resize(x, None, None, [1, 1, SIDE**2]), limits.NUMBERS.what),
        (lambda net, x: net.Sum(*[x] * 7000), limits.OPERANDS.what),
        (lambda net, x: net.Resize(1.0, None, np.float32([2])), "a scalar"),
        (lambda net, x: net.Expand(x, [True]), "must be integers"),
        (lambda net, x: net.Expand(x, [1] * 40), "rank must be"),
        (lambda net, x: net.Clip(x, max="6"), "must be numbers"),
        (lambda net, x: net.ConvTranspose(x, np.ones((0, 0, 1), "f4"), group=2**40), "are empty"),
    ],
)
def test_ten_such_layers_are_refused(layer, message, tmp_path):
    net = Builder()
    x = net.input(1, 1, 2)
    net.output(*(layer(net, x) for _ in range(10)))
    with pytest.raises(utcodegen.ModelError, match=message):
        load(net, tmp_path / "net.onnx")


@pytest.mark.parametrize(
    ("calls", "name", "limit"),
    [
        (9, "x", limits.OPERATORS),
        (3, "x" * 10**5, limits.ONNX_BYTES),
    ],
    ids=["doubling", "long-name"],
)
def test_functions_are_counted_before_they_are_inlined(calls, name, limit, tmp_path):
    functions, net = [], Builder()
    for level in range(7):
        nodes = [helper.make_node(f"F{level + 1}", ["x"], ["y"], domain="own")] * calls
        functions.append(helper.make_function("own", f"F{level}", ["x"], ["y"], nodes, OPSETS))
    net.output(net.F0(net.input(4), domain="own"))
    net.nodes[0].input[0] = name
    with pytest.raises(utcodegen.ModelError, match=limit.what):
        load(net, tmp_path / "net.onnx", *functions)


@pytest.mark.parametrize("name", ["ONNX_FIELDS", "ONNX_BYTES"])
def test_fields_are_counted_before_they_are_parsed(name, tmp_path, monkeypatch):
    limit, net = getattr(limits, name), Builder()
    monkeypatch.setitem(vars(limit), "most", 999)
    monkeypatch.setattr(onnx.ModelProto, "FromString", None)
    if name == "ONNX_FIELDS":
        net.nodes += [onnx.NodeProto()] * 1000
    net.constants.append(onnx.TensorProto(int64_data=[1] * 1000))
    with pytest.raises(utcodegen.ModelError, match=limit.what):
        load(net, tmp_path / "net.onnx")
