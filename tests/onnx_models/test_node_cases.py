"""The test cases that the onnx package has for each operator."""

import warnings

import numpy as np

import utcodegen
from tests import needs
from tests.onnx_models.builder import onnx
from utcodegen.frontends.onnx.readers import READERS
from utcodegen.reference import read, run_graph


def _array(data):
    is_proto = isinstance(data, onnx.TensorProto)
    return onnx.numpy_helper.to_array(data) if is_proto else np.asarray(data)


def saved(case, path):
    """Scales, weights and shapes must be constants, so only the first input stays one."""
    ((inputs, outputs),) = case.data_sets
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for port, data in list(zip(model.graph.input, inputs, strict=True))[1:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(_array(data), port.name))
    onnx.save(model, path)
    return [_array(data) for data in inputs[:1]], [*map(_array, outputs)]


def supported_cases():
    with warnings.catch_warnings(action="ignore"):
        cases = needs.module("onnx.backend.test.case.node").collect_testcases()
    return [
        case
        for case in cases
        if all(node.op_type in READERS for node in case.model.graph.node)
        and all(port.type.HasField("tensor_type") for port in case.model.graph.input)
    ]


def test_each_case_passes_or_is_refused(tmp_path):
    """As one test, since making the cases takes seconds."""
    path, passed, cases = tmp_path / "case.onnx", set(), supported_cases()
    for case in cases:
        inputs, outputs = saved(case, path)
        try:
            graph = utcodegen.load(path)._graph
        except utcodegen.ModelError:
            continue
        (known,) = run_graph(graph, [inputs])
        for value, want in zip(graph.outputs, outputs, strict=True):
            slack = 1e-3 * (want.dtype.kind == "f")
            got = read(value, known)
            np.testing.assert_allclose(got, want, slack, slack / 100, True, case.name, strict=True)
        passed.add(case.name)
        if case.name.startswith("test_qlinear"):
            assert {node.outputs[0].type.dtype.kind for node in graph.nodes} <= {"i", "u"}
            np.testing.assert_array_equal(*utcodegen.run(path, [inputs[0][None]])[0], *outputs)
    products = {case.name for case in cases if case.name.startswith("test_qlinear")}
    assert "test_qlinearconv" in products and len(products) >= 9
    assert products <= passed and len(passed) >= 750
