"""Transposed convolution and BATCH_MATMUL: every small window, kernel choice, and refusals."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests import running
from tests.cases import products, reals
from tests.cases.net import SAME, VALID, Net
from tests.cases.weighted import Kinds
from utcodegen.api.loading import load
from utcodegen.errors import ModelError
from utcodegen.ops.weighted.conv import Conv2D
from utcodegen.passes import simplify
from utcodegen.reference import run_graph


def resize_output(net, shape):
    operator = net.operators[-1]
    net.change(operator.outputs[0], shape=shape)
    net.change(operator.inputs[0], data=np.array(shape, np.int32).tobytes())


def check_phases(path, oracle):
    graph = load(path)._graph
    samples = running.samples_for(graph)[:1]
    expected = next(oracle(path, samples, len(graph.outputs)))
    for version in graph, simplify(graph):
        known = next(run_graph(version, samples))
        for value, want in zip(version.outputs, expected, strict=True):
            np.testing.assert_array_equal(known[value], want)


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_phases_equal_tflite_micro_for_every_small_window(padding, tmp_path):
    """Also with an output that the input overshoots, or does not fill."""
    net = Net()
    for size, stride, extra in itertools.product(range(1, 7), range(1, 5), (0, -3, 5)):
        x = net.input((1, 5, 3, 2))
        out = products.transpose_conv(net, x, 2, (size, 3), (stride, 2), padding, style="usual")
        batch, height, *rest = net.shape(out)
        resize_output(net, (batch, height + extra, *rest))
    check_phases(net.save(tmp_path / "m.tflite"), running.tflite_micro)


@pytest.mark.parametrize(
    ("kind", "kinds"),
    [("UINT8", Kinds("UINT8", zero_point=-9)), ("INT16", Kinds())],
)
def test_phases_equal_litert_in_the_types_that_only_it_runs(kind, kinds, tmp_path):
    net, options = Net(), {"style": "usual", "kinds": kinds, "per_channel": kind != "UINT8"}
    for _ in range(4):
        x = net.input((1, 4, 3, 5), kind=kind)
        products.transpose_conv(net, x, 4, (3, 3), (2, 2), SAME, **options)
    check_phases(net.save(tmp_path / "m.tflite"), running.litert)


def test_phases_multiply_no_inserted_zeros(tmp_path):
    net = Net()
    products.transpose_conv(net, net.input((1, 9, 9, 4)), 4, (4, 4), (2, 2), SAME, style="usual")
    build = running.compiled(net.save(tmp_path / "m.tflite"))
    nodes = simplify(build.graph).nodes
    assert [node.op.window.size for node in nodes if isinstance(node.op, Conv2D)] == [(2, 2)]
    assert running.check_on_arm(build).mismatch is None


def test_a_constant_matrix_is_packed_as_a_dense_layer(tmp_path):
    net = Net()
    products.batch_matmul(net, "INT8", ((2,), (1, 1)), 4, 16, 8, constant=1)
    net.change(net.operators[0].inputs[1], zero_points=(0,))
    method = running.compiled(net.save(tmp_path / "m.tflite")).plan.program.calls[-1].method
    assert method.backend == "DSP" and method.task != "product of tensors"


def test_dynamic_range_products_equal_litert(tmp_path):
    net = Net()
    for batch, per_column in ((), False), ((), True), ((2,), False), ((2,), True):
        codes = net.random.integers(-127, 128, (*batch, 9, 5), np.int8)
        scales = net.random.uniform(0.1, 1, 5 if per_column else 1)
        x = net.input((2, 6, 9))
        operands = [x, net.constant(codes, scales, axis=codes.ndim - 1)]
        net.operator("BATCH_MATMUL", operands, net.like(x, (2, 6, 5)), "BatchMatMulOptions")
    x = net.input((2, 4, 3, 5))
    products.transpose_conv(net, x, 4, (3, 3), (2, 2), SAME, style="usual", per_channel=True)
    reals.dynamic_range(net)
    path = net.save(tmp_path / "m.tflite")
    build = running.compiled(path)
    samples, outputs = running.samples_for(build.graph)[:1], build.graph.outputs
    got = next(run_graph(build.graph, samples))
    for value, want in zip(outputs, next(running.litert(path, samples, 5)), strict=True):
        running.assert_alike(got[value], want)
    assert running.check_on_host(build, ["-O0"]).mismatch is None


@pytest.mark.parametrize(
    ("left", "right", "kind", "message"),
    [
        ((4,), (4, 2), "INT8", "rank from 2 to 5"),
        ((3, 4), (5, 2), "INT8", "rows of 5"),
        ((2, 3, 4), (3, 4, 2), "INT8", "batches"),
        ((3, 4), (4, 0), "INT8", "empty"),
        ((3, 4), (4, 2), "UINT8", "uint8"),
    ],
)
def test_bad_products_are_refused(left, right, kind, message, tmp_path):
    net = Net()
    operands = [net.input(shape, kind=kind) for shape in (left, right)]
    net.operator("BATCH_MATMUL", operands, net.like(operands[0]), "BatchMatMulOptions")
    with pytest.raises(ModelError, match=message):
        running.compiled(net.save(tmp_path / "m.tflite"))


@pytest.mark.parametrize(
    ("shape", "stride", "message"),
    [((1, 2, 9, 4), 2, "does not fit"), ((1, -9, 9, 4), 2, "fit"), ((1, 9, 9, 4), 2**20, "large")],
)
def test_bad_transposed_convolutions_are_refused(shape, stride, message, tmp_path):
    net = Net()
    products.transpose_conv(net, net.input((1, 4, 4, 4)), 4, (3, 3), (2, 2), VALID)
    operator = net.operators[0]
    net.change(operator.inputs[0], data=np.array(shape, np.int32).tobytes())
    net.operators[0] = replace(operator, options=operator.options | {"StrideH": stride})
    with pytest.raises(ModelError, match=message):
        running.compiled(net.save(tmp_path / "m.tflite"))
