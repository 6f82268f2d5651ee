"""What the sweeps of the operators that move elements cannot show."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

import utcodegen
from tests import running
from tests.cases import movement, simple, sweep, weighted
from tests.cases.movement import another, constant_like, layer
from tests.cases.net import NONE, RELU6, SAME, VALID, Net
from utcodegen.api.loading import load
from utcodegen.ops.strided import Walk
from utcodegen.passes import simplify
from utcodegen.reference import read, run_graph
from utcodegen.runners.files import INPUTS
from utcodegen.verification.execution import harness_input


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.tflite"


def layers_left(net, path, oracle=running.litert):
    """The operators that still have kernels, once the simplified graph has matched the oracle."""
    graph = simplify(load(net.save(path))._graph)
    samples = running.samples_for(graph)
    theirs = oracle(path, samples, len(graph.outputs))
    for known, expected in zip(run_graph(graph, samples), theirs, strict=True):
        for value, want in zip(graph.outputs, expected, strict=True):
            running.assert_alike(read(value, known), want)
    return [call.origin.operator for call in running.compiled(path).plan.program.calls]


def test_inferred_shapes_are_those_of_numpy(path):
    net = sweep("movement_of_every_type", 1)
    shapes = [value.type.shape for value in load(net.save(path))._graph.outputs]
    assert shapes == [net.shape(index) for index in net.record().outputs]


def test_a_walk_is_found_exactly_when_there_is_one():
    assert Walk.through(np.array([7, 6, 5, 7, 6, 5])) == Walk(7, ((2, 0), (3, -1)))
    for irregular in [0, 1, 3], [0, 1, 4, 6], [0, 1, 2, 3, 8, 9], [0, 1, 5, 6, 7, 8]:
        assert Walk.through(np.array(irregular)) is None


def sandwich(net, x, block, convolve, kernel, padding=VALID):
    """As TensorFlow writes a dilated convolution with SAME padding."""
    batch, *size, depth = net.shape(x)
    reach = (np.array(kernel) - 1) * block * (padding == VALID)
    crops = np.stack([0 * reach, -(size + reach) % block], axis=1)
    margins = np.stack([reach // 2, reach - reach // 2], axis=1) + crops
    blocks = (size + margins.sum(axis=1)) // block
    shuffled = (batch * np.prod(block), *blocks, depth)
    x = layer(net, "SPACE_TO_BATCH_ND", [x, block, margins.tolist()], shuffled)
    if len(block) == 1:
        x = layer(net, "EXPAND_DIMS", [x, [1]], (shuffled[0], 1, *shuffled[1:]))
    x = convolve(net, x, kernel=(1, *kernel)[-2:], padding=padding)
    if len(block) == 1:
        x = simple.reshape(net, x, (shuffled[0], *net.shape(x)[2:]))
    inputs = [x, block, crops.tolist()]
    return layer(net, "BATCH_TO_SPACE_ND", inputs, (batch, *size, net.shape(x)[-1]))


def kinds_for(net, x):
    return weighted.Kinds(bias="int64" if net.tensors[x].type == "INT16" else "int32")


def full(net, x, **window):
    return weighted.conv(net, x, 5, style="usual", kinds=kinds_for(net, x), **window)


def depthwise(net, x, **window):
    return weighted.depthwise(net, x, style="usual", kinds=kinds_for(net, x), **window)


@pytest.mark.parametrize("kind", ["INT8", "INT16"])
def test_space_to_batch_around_a_convolution_becomes_dilation(kind, path):
    net, expected = Net(1), []
    for convolve, name in (full, "CONV_2D"), (depthwise, "DEPTHWISE_CONV_2D"):
        sandwich(net, net.input((1, 21, 4), kind=kind), [4], convolve, (3,))
        sandwich(net, net.input((2, 9, 11, 3), kind=kind), [2, 3], convolve, (3, 2))
        sandwich(net, net.input((1, 1, 30, 6), kind=kind), [1, 8], convolve, (1, 5))
        sandwich(net, net.input((1, 6, 8, 4), kind=kind), [2, 2], convolve, (3, 3), SAME)
        expected += [name] * 4
    assert sorted(layers_left(net, path)) == expected
    assert running.check_on_arm(running.compiled(path)).mismatch is None


def test_other_shuffles_around_a_convolution_stay(path):
    net = Net()
    x = layer(
        net, "SPACE_TO_BATCH_ND", [net.input((1, 8, 8, 3)), [2, 2], [[0, 0]] * 2], (4, 4, 4, 3)
    )
    layer(net, "BATCH_TO_SPACE_ND", [full(net, x), [4, 1], [[0, 0]] * 2], (1, 16, 4, 5))
    strided = full(net, x, stride=(2, 2))
    layer(net, "BATCH_TO_SPACE_ND", [strided, [2, 2], [[0, 0]] * 2], (1, 4, 4, 5))
    assert len(layers_left(net, path)) == 5


def test_only_a_crop_of_padded_positions_folds_into_the_convolution(path):
    for padding, left in (SAME, ["CONV_2D"]), (VALID, ["CONV_2D", "SLICE"]):
        net = Net()
        x = full(net, net.input((1, 7, 7, 3)), padding=padding)
        _, height, width, _ = net.shape(x)
        size = [1, height - 1, width - 1, 5]
        layer(net, "SLICE", [x, [0, 1, 0, 0], size], size)
        assert layers_left(net, path) == left


@pytest.mark.parametrize(("code", "left"), [(3, ["CONV_2D"]), (4, ["PADV2", "CONV_2D"])])
def test_padding_folds_only_if_it_is_the_zero_point(code, left, path):
    net = Net()
    x, value = net.input((1, 5, 5, 3), 0.1, 3), net.constant(np.array(code, np.int8), 0.1, 3)
    full(net, layer(net, "PADV2", [x, [[0, 0], [1, 2], [2, 0], [0, 0]], value], (1, 8, 7, 3)))
    assert layers_left(net, path) == left


def test_copies_merge_and_cancel(path):
    net = Net()
    x = full(net, net.input((1, 4, 6, 3)), activation=NONE)
    x = layer(net, "TRANSPOSE", [x, [0, 3, 1, 2]], (1, 5, 4, 6))
    x = layer(net, "TRANSPOSE", [simple.reshape(net, x, (5, 24)), [1, 0]], (24, 5))
    x = simple.relu(net, simple.reshape(net, x, (1, 4, 6, 5)))
    x = layer(net, "REVERSE_V2", [x, [2]], (1, 4, 6, 5))
    x = layer(net, "SLICE", [x, [0, 1, 0, 0], [1, 1, 6, 5]], (1, 1, 6, 5))
    layer(net, "TRANSPOSE", [x, [1, 2, 0, 3]], (1, 6, 1, 5))
    assert layers_left(net, path) == ["CONV_2D", "SLICE"]


def test_slices_and_concatenations_fuse(path):
    net = Net()
    x = weighted.conv(net, net.input((1, 40, 12, 1)), 13, style="usual")
    left = layer(net, "SLICE", [x, [0, 2, 1, 0], [1, 38, 10, 6]], (1, 38, 10, 6))
    right = layer(net, "SLICE", [x, [0, 0, 0, 5], [1, 38, 10, 8]], (1, 38, 10, 8))
    x = layer(net, "CONCATENATION", [left, right], (1, 38, 10, 14), Axis=3)
    x = layer(net, "CONCATENATION", [another(net, x, (1, 2, 10, 14)), x], (1, 40, 10, 14), Axis=1)
    weighted.conv(net, x, 1, style="usual")
    build = running.compiled(net.save(path), optimize="ram", board="cortex-m0plus")
    assert build.plan.extent < 40 * 12 * 13 / 2
    assert running.check_on_host(build).mismatch is None


def test_hundreds_of_parts_join_in_groups(path):
    net = Net()
    x = net.input((200, 3))
    steps = net.operator(
        "UNPACK", [x], [net.like(x, (3,)) for _ in range(200)], "UnpackOptions", Num=200
    )
    layer(net, "PACK", steps[::-1], (3, 200), ValuesCount=200, Axis=1)
    assert layers_left(net, path).count("PACK") == 19


def test_a_concatenation_applies_its_activation(path):
    net = Net()
    x = net.input((2,), 0.1, -10)
    layer(net, "CONCATENATION", [x, another(net, x, (1,))], (3,), FusedActivationFunction=RELU6)
    graph = load(net.save(path))._graph
    known = next(run_graph(graph, [(np.int8([-90, 7]), np.int8([90]))]))
    assert known[graph.outputs[0]].tolist() == [-10, 7, 50]


def test_an_offset_end_counts_from_the_begin(path):
    net = Net()
    inputs = [net.input((9, 7)), [2, -5], [4, 3], [1, 2]]
    layer(net, "STRIDED_SLICE", inputs, (4, 2), Offset=True)
    assert layers_left(net, path) == ["STRIDED_SLICE"]


@pytest.mark.parametrize("name", ["GATHER", "DYNAMIC_UPDATE_SLICE"])
def test_an_index_out_of_range_fails_on_the_device(name, path):
    net = Net()
    x, where = net.input((5, 3)), net.input((2,), kind="INT64")
    if name == "GATHER":
        layer(net, name, [x, where], (2, 3))
    else:
        layer(net, name, [x, constant_like(net, x, (1, 2)), where], (5, 3))
    build, table = running.compiled(net.save(path)), np.zeros((5, 3), np.int8)
    with build.workspace() as workspace:
        runner = running.emulated(build, workspace)

        def run(*indices):
            (path.parent / INPUTS).write_bytes(harness_input(build, [(table, np.int64(indices))]))
            runner.run(path.parent, False, lambda _: None)

        run(4, 0)
        for bad in -1, 5, 2**32:
            with pytest.raises(utcodegen.ToolError):
                run(1, bad)


@pytest.mark.parametrize(
    ("name", "arguments", "options", "reason"),
    [
        ("GATHER", [[1, 4]], {}, "the index 4 is not from 0 to 3"),
        ("SLICE", [[1, 1], [4, 1]], {}, "leaves the 4x6 input"),
        ("STRIDED_SLICE", [[4], [5], [1]], {"ShrinkAxisMask": 1}, "does not suit 4x6"),
        ("STRIDED_SLICE", [[0], [4], [0]], {}, "a stride is 0"),
        ("TRANSPOSE", [[1, -1]], {}, "repeats an axis"),
        ("TILE", [[2**20, 2**20]], {}, "the limit is 16,777,216 elements"),
        ("MIRROR_PAD", [[[4, 0], [0, 0]]], {"Mode": 0}, "too short to mirror 4"),
        ("BROADCAST_TO", [[4, 1]], {}, "does not broadcast to 4x1"),
        ("SPACE_TO_BATCH_ND", [[4], [[0, 1]]], {}, "does not divide"),
    ],
)
def test_refusals(name, arguments, options, reason, path):
    net = Net()
    layer(net, name, [net.input((4, 6)), *arguments], (1,), **options)
    with pytest.raises(utcodegen.ModelError, match=reason):
        running.compiled(net.save(path))


def damage(net):
    last, odd = net.operators[-1], net.pick(-(2**31), -3, -1, 0, 1, 2, 7, 2**31 - 1)
    tensor = net.pick(*last.inputs, *last.outputs)
    data = bytearray(net.tensors[tensor].data)
    what = net.pick("data", "data", "shape", "type", "option", "inputs")
    if what == "data" and len(data) >= 4:
        np.frombuffer(data, np.int32, len(data) // 4)[net.between(0, len(data) // 4 - 1)] = odd
        net.change(tensor, data=bytes(data))
    elif what == "type":
        net.change(tensor, type=net.pick("INT4", "INT8", "INT64", "UINT8", "BOOL", "FLOAT16"))
    elif what == "option" and (names := [k for k, v in last.options.items() if isinstance(v, int)]):
        name = net.pick(*names)
        option = {name: odd % 5 if name in ("Mode", "OutType") else odd}
        net.operators[-1] = replace(last, options=last.options | option)
    elif what == "inputs":
        net.operators[-1] = replace(last, inputs=net.pick(last.inputs[:-1], last.inputs[::-1]))
    else:
        net.change(tensor, shape=net.pick((), (0,), (1,), (0, *net.shape(tensor)[1:]), (2, 0, 2)))


def test_damaged_layers_are_refused_or_run(path):
    ran, attempts = 0, 10
    for name, (generate, _) in movement.LAYERS.items():
        for attempt in range(attempts):
            net = Net([len(name), attempt])
            generate(net, net.pick(*movement.litert_types(name)))
            damage(net)
            with contextlib.suppress(utcodegen.ModelError, utcodegen.InputError):
                graph = running.compiled(net.save(path)).graph
                ran += bool(list(run_graph(graph, running.samples_for(graph))))
    assert 0.1 < ran / (attempts * len(movement.LAYERS)) < 0.9
