"""The test cases that the onnx package has for each operator."""

import numpy as np

import utcodegen
from tests.frontends.onnx.node_cases import saved, supported_cases
from utcodegen.reference import read, run_graph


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
