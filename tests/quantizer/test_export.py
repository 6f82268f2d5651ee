"""A graph that is written and read again computes the same."""

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases import sweep
from utcodegen.export.tflite.encode import encode
from utcodegen.export.tflite.exporter import export_model
from utcodegen.ir import FLOAT32, Graph, Node, Origin, TensorType, Value
from utcodegen.ops.strided import Strided, Walk
from utcodegen.samples import made_up_samples


def written(graph, path):
    path.write_bytes(encode(export_model(graph)))
    return path


@pytest.mark.parametrize(
    "name", ["conv", "depthwise", "pool", "layout", "control", "variables", "float_weighted"]
)
def test_tflite_micro_runs_the_copy_as_we_run_the_original(name, tmp_path):
    original = sweep(name, 1).save(tmp_path / "original.tflite")
    graph = utcodegen.load(original)._graph
    samples, path = made_up_samples(graph), written(graph, tmp_path / "copy.tflite")
    wanted = utcodegen.run(original, list(zip(*samples, strict=True)), on="reference")
    found = zip(*running.tflite_micro(path, samples, len(wanted)), strict=True)
    for got, want in zip(found, wanted, strict=True):
        running.assert_alike(np.stack(got), want)


def test_any_strided_copy_can_be_written(tmp_path):
    random, nodes = np.random.default_rng(0), []
    x = Value("x", TensorType(FLOAT32, (2, 3, 4, 5, 4)))
    while len(nodes) < 150:
        loops = [
            (
                int(random.integers(2, 5)),
                int(random.choice([0, 1, 2, 4, 8, 20, 80, 240, -1, -4, -20])),
            )
            for _ in range(random.integers(1, 7))
        ]
        walk = Walk(int(random.choice([0, 0, 3, 19, 80])), tuple(loops))
        if (numbers := walk.numbers()).min() >= 0 and numbers.max() < x.type.size:
            out = Value("", TensorType(FLOAT32, numbers.shape))
            nodes.append(Node(Strided(numbers.shape, walk), (x,), (out,), Origin(0, "", "")))
    graph = Graph(tuple(nodes), (x,), tuple(node.outputs[0] for node in nodes))
    kinds = {operator.name for operator in export_model(graph).operators}
    assert kinds == {"RESHAPE", "STRIDED_SLICE", "TRANSPOSE", "BROADCAST_TO", "GATHER"}
    path = written(graph, tmp_path / "copies.tflite")
    places = np.arange(x.type.size, dtype=np.float32).reshape(x.type.shape)
    (theirs,) = running.tflite_micro(path, [(places,)], len(nodes))
    ours = utcodegen.run(path, [places], on="reference")
    for node, *results in zip(nodes, theirs, ours, strict=True):
        assert [y.ravel().tolist() for y in results] == [node.op.walk.numbers().tolist()] * 2
