"""The onnx package's own cases for each operator, as models that utcodegen can take."""

import warnings

import numpy as np

from tests import needs
from tests.frontends.onnx.builder import onnx
from utcodegen.frontends.onnx.readers import READERS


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
