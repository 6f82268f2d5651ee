"""Public models and trap models against their recorded outputs."""

import json

import numpy as np
import pytest

import utcodegen
from tests import needs

CASES = needs.ROOT.parent / "shared" / "cases"
_REPORTS = CASES.parent / "field" / "reports"
_REPORT_GROUPS = {"wrong"}  # those that pass
_LARGE_MACS = 10**7  # such a model runs only its first sample, to keep the suite quick


def cases():
    found = [
        pytest.param(index.parent / case["name"] / case["file"], case, id=case["name"])
        for index in sorted([*CASES.glob("*/index.json"), *_REPORTS.glob("index.json")])
        for case in json.loads(index.read_text())
        if index.parent != _REPORTS or case["group"] in _REPORT_GROUPS
    ]
    return found or [(None, None)]


@pytest.mark.parametrize("on", ["reference", "emulator"])
@pytest.mark.parametrize(("path", "case"), cases())
def test_outputs_are_the_goldens(path, case, on):
    needs.shared()
    if path.suffix == ".onnx":
        needs.module("onnx")
    count = 1 if (case.get("macs") or 0) > _LARGE_MACS else None
    golden = {name: x[:count] for name, x in np.load(path.with_name("golden.npz")).items()}
    model = utcodegen.load(path)
    outputs = utcodegen.run(model, [golden[f"in{i}"] for i in range(len(model.inputs))], on=on)
    for index, output in enumerate(outputs):
        want = golden[f"out{index}"]
        if case["min_snr_db"] is None:
            np.testing.assert_array_equal(output, want, strict=True)
        else:
            noise = np.mean((output.astype(float) - want) ** 2)
            assert noise <= want.astype(float).var() / 10 ** (case["min_snr_db"] / 10)
