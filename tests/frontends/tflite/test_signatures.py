"""Of a file with several signatures, the one that is asked for is compiled."""

import json

import numpy as np
import pytest

import utcodegen
from tests import needs
from tests.cases.net import Net
from tests.cases.newest_schema import with_signatures

X = np.float32([[[1, -2, 3]]])


def real(net, shape=(1, 3)):
    return net.tensor(shape, kind="FLOAT32")


def dense(net, factor, units):
    x, weights = net.input((1, 3), kind="FLOAT32"), np.full((units, 3), factor, np.float32)
    y = real(net, (1, units))
    return [net.operator("FULLY_CONNECTED", [x, net.constant(weights), -1], y)]


@pytest.fixture
def two(tmp_path):
    net = Net()
    dense(net, 2, 1)
    second = net.subgraph(lambda inner: dense(inner, 5, 2))
    return with_signatures(net.record(), tmp_path / "two.tflite", double=0, quintuple=second)


@pytest.mark.parametrize(("key", "wanted"), [("double", [4]), ("quintuple", [10, 10])])
def test_each_signature_gives_its_own_result(key, wanted, two, cli, tmp_path):
    assert utcodegen.run(utcodegen.load(two, signature=key), [X])[0].ravel().tolist() == wanted
    np.save(tmp_path / "x.npy", X)
    words = "--input", tmp_path / "x.npy", "--output", tmp_path / "y.npz", "--on", "reference"
    assert cli("run", two, "--signature", key, *words)[0] == 0
    assert np.load(tmp_path / "y.npz")["out0"].ravel().tolist() == wanted


@pytest.mark.parametrize("choice", [(), ("--signature", "triple")])
@pytest.mark.parametrize(
    "command", [["build", "--board", "cortex-m4"], ["verify"], ["profile"], ["boards", "--fits"]]
)
def test_without_a_valid_choice_they_are_listed(command, choice, two, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    status, _, errors = cli(*command, two, *choice)
    assert (status, '"double", "quintuple"' in errors) == (2, True)


def test_inspect_lists_them_and_says_which_it_shows(two, cli):
    for choice, shown, units in ((), "double", 1), (("--signature", "quintuple"), "quintuple", 2):
        status, output, _ = cli("inspect", two, "--json", *choice)
        described = json.loads(output)
        assert (status, described["outputs"][0]["shape"]) == (0, [1, units])
        assert f'"double", "quintuple". This is "{shown}"' in described["notes"][0]


def test_they_are_listed_though_the_first_cannot_be_read(cli, tmp_path):
    net = Net()
    second = net.subgraph(lambda inner: dense(inner, 5, 2))
    path = with_signatures(net.record(), tmp_path / "m.tflite", reset=0, step=second)
    status, _, errors = cli("inspect", path)
    assert (status, "no outputs" in errors, '"reset", "step"' in errors) == (2, True, True)
    assert cli("inspect", path, "--signature", "step")[0] == 0


def test_one_function_needs_no_choice_wherever_it_is(tmp_path):
    net = Net()
    dense(net, 2, 1)
    second = net.subgraph(lambda inner: dense(inner, 5, 2))
    path = with_signatures(net.record(), tmp_path / "m.tflite", name=second, alias=second)
    assert utcodegen.run(path, [X], on="reference")[0].ravel().tolist() == [10, 10]


def test_a_file_without_signatures_says_so(classifier):
    with pytest.raises(utcodegen.ModelError, match="no signatures; leave out"):
        utcodegen.load(classifier, signature="serving_default")


def test_the_chosen_signature_is_quantized(two, cli, tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(30, 1, 3)))
    words = "--calibration", tmp_path / "x.npy", "--out", tmp_path / "q.tflite"
    assert cli("quantize", two, "--signature", "quintuple", *words)[0] == 0
    (output,) = utcodegen.load(tmp_path / "q.tflite").outputs
    assert (output.dtype, output.shape) == ("int8", (1, 2))


def sharing(path, initial):
    """`learn` assigns the weights that `infer` multiplies by."""
    net = Net()

    def handle(inner):
        if initial:
            inner.operator("CALL_ONCE", [], [], "CallOnceOptions", InitSubgraphIndex=1)
        return bare_handle(inner)

    def bare_handle(inner):
        resource = inner.tensor((), kind="RESOURCE")
        return inner.operator("VAR_HANDLE", [], resource, "VarHandleOptions", SharedName="w")

    def initialize(inner):
        weights = inner.constant(np.full((1, 3), initial, np.float32))
        return inner.operator("ASSIGN_VARIABLE", [bare_handle(inner), weights], [])

    def infer(inner):
        x = inner.input((1, 3), kind="FLOAT32")
        weights = inner.operator("READ_VARIABLE", [handle(inner)], real(inner))
        return [inner.operator("MUL", [x, weights], real(inner))]

    net.subgraph(initialize)
    x = net.input((1, 3), kind="FLOAT32")
    net.operator("ASSIGN_VARIABLE", [handle(net), x], [])
    net.operator("NEG", [x], real(net))
    number = net.subgraph(infer)
    return with_signatures(net.record(), path, learn=0, infer=number)


def test_a_variable_that_only_another_signature_changes_is_a_constant(tmp_path):
    path = sharing(tmp_path / "m.tflite", initial=4)
    model = utcodegen.load(path, signature="infer")
    assert utcodegen.run(model, [X], on="reference")[0].ravel().tolist() == [4, -8, 12]
    assert model._graph.states == ()
    assert '"learn" assigns variables' in utcodegen.inspect(path, signature="infer").notes[1]


def test_a_variable_that_only_another_signature_gives_a_value_is_refused(tmp_path):
    with pytest.raises(utcodegen.ModelError, match='only "learn" gives a value'):
        utcodegen.load(sharing(tmp_path / "m.tflite", initial=0), signature="infer")


@pytest.mark.parametrize(
    ("peer", "module"), [("litert", "ai_edge_litert"), ("tflite-micro", "tflite_micro")]
)
def test_a_peer_runs_the_chosen_signature(peer, module, two):
    needs.module(module)
    check = utcodegen.verify(utcodegen.load(two, signature="quintuple"), [X], against=peer)
    assert (check.against.outputs.values, check.against.outputs.differing) == (2, 0)
