"""Whatever `quantize` writes, the `tflite-micro` package runs with the same results."""

import numpy as np
import pytest

import utcodegen
from tests import needs, running
from tests.cases.reductions import detection
from tests.frontends.onnx.builder import Builder, onnx, onnx_runtime
from tests.quantizer import networks, single_nodes
from tests.quantizer.checks import assert_micro_agrees, decibels, real_outputs
from utcodegen import quant, quantizer
from utcodegen.errors import ModelError
from utcodegen.export.tflite import micro_kernels
from utcodegen.export.tflite.encode import encode
from utcodegen.export.tflite.exporter import can_write, export_model
from utcodegen.ir import Graph
from utcodegen.reference import run_subgraph

TYPES = onnx.TensorProto
# With up to four axes, all else can be written. `quantize` respells GELU before it gets here.
REFUSED = {
    "bool": set(),
    "int8": {"FLOOR_DIV", "FLOOR_MOD", "top"},
    "uint8": {"AveragePool2D", "ResizeBilinear", "top"},
    "int16": {"FLOOR_DIV", "FLOOR_MOD", "ResizeBilinear", "top"},
    "int32": {"POW", "POW signed", "POW of 10", "top"},
    "float32": {"GELU", "GELU_TANH"},
}


@pytest.mark.parametrize("shape", single_nodes.SHAPES, ids=len)
@pytest.mark.parametrize("kind", single_nodes.KINDS)
def test_each_operator_runs_or_is_refused_by_name(kind, shape, tmp_path):
    random, refused, graphs, inputs, wanted = np.random.default_rng(0), set(), [], [], []
    for label, graph in single_nodes.graphs(single_nodes.KINDS[kind], shape):
        graph = quantizer.retype_integers(graph) if kind == "uint8" or "uint8" in label else graph
        written = quantizer.writable(graph, can_write)
        if all(map(can_write, written.nodes)):
            graphs.append(written)
            inputs.append(single_nodes.sample(graph, random))
            wanted += [(label, y) for y in run_subgraph(graph, inputs[-1])]
            continue
        with pytest.raises(ModelError, match=f"#0 {label}.*TFLite Micro"):
            export_model(written)
        refused.add(label)
    if kind in REFUSED and len(shape) == 4:
        assert {x for x in refused if not x.endswith(("64", "uint16"))} == REFUSED[kind]
    if graphs:
        parts = ((g.nodes, g.inputs, g.outputs) for g in graphs)
        whole = Graph(*(sum(each, ()) for each in zip(*parts, strict=True)))
        (path := tmp_path / "all.tflite").write_bytes(encode(export_model(whole)))
        sample = [x for each in inputs for x in each]
        (found,) = running.tflite_micro(path, [sample], len(wanted))
        for results in found, utcodegen.run(path, sample, on="reference"):
            for got, (label, want) in zip(results, wanted, strict=True):
                running.assert_alike(got, want, label)


def test_every_pair_that_may_be_written_is_run():
    """The layers that are left have weights or fixed scales. `test_networks.py` runs them."""
    pairs = {(name, kind) for name, kinds in micro_kernels.TYPES.items() for kind in kinds}
    for kind in single_nodes.KINDS.values():
        for _, graph in single_nodes.graphs(kind, single_nodes.SHAPES[2]):
            if can_write(*graph.nodes):
                model = export_model(graph)
                tensors = ((op, model.tensors[i]) for op in model.operators for i in op.inputs)
                pairs -= {(op.name, tensor.type.lower()) for op, tensor in tensors}
    assert {name for name, _ in pairs} == {
        *("BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"),
        *("L2_NORMALIZATION", "LOG_SOFTMAX", "LOGISTIC", "PRELU", "SOFTMAX", "TANH"),
        *("CUSTOM", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM"),
    }


@pytest.mark.parametrize("network", [*networks.NETWORKS, detection])
def test_each_of_those_layers_runs_when_it_is_kept_float(network, tmp_path):
    net, path = networks.FloatNet(), tmp_path / "q.tflite"
    network(net)
    original, samples = net.save(tmp_path / "float.tflite"), net.samples(2)
    last = max(layer.index for layer in utcodegen.inspect(original).layers)
    edges = {"float_inputs": True, "float_outputs": True}
    utcodegen.quantize(original, samples, path, keep_float=range(last + 1), **edges)
    assert_micro_agrees(path, samples, steps=1e-4)


@pytest.mark.parametrize("activations", ["int8", "int16"])
def test_uint8_pixels_stay_the_input_and_need_no_float(activations, tmp_path):
    original, path = needs.shared() / "field/messages/uint8_pixels.onnx", tmp_path / "q.tflite"
    pixels = [np.random.default_rng(0).integers(0, 256, (8, 1, 20, 20, 3), np.uint8)]
    result = utcodegen.quantize(original, pixels, path, activations=activations)
    assert_micro_agrees(path, pixels, on="host")
    assert [(x.dtype, x.scale, x.zero_point) for x in result.inputs] == [("uint8", 1, 0)]
    assert not any(layer.float_reason for layer in result.layers)
    assert decibels(original, path, pixels)[0] > 33


def picture(net):
    x = net.Cast(
        net.Transpose(net.input(1, 4, 4, 3, dtype=np.uint8), perm=[0, 3, 1, 2]), to=TYPES.FLOAT
    )
    y = net.Conv(x, net.weights(3, 3, 1, 1))
    net.output(y, net.Cast(net.Clip(y, 0.0, 255.0), to=TYPES.UINT8))


def heat_map(net):
    """The row and the column of the peak, and a label for it."""
    peak = net.ArgMax(net.Relu(net.input(2, 12)), axis=1)
    labels = np.arange(12) * 2**26 + 1
    net.output(net.Div(peak, np.int64(4)), net.Mod(peak, np.int64(4)), net.Gather(labels, peak))


def tokens(net):
    ids = net.input(1, 6, dtype=np.int64)
    mask = net.Cast(net.Greater(ids, np.int64(0)), to=TYPES.INT64)
    count = net.Cast(net.ReduceSum(mask), to=TYPES.FLOAT)
    vectors = net.Gather(net.weights(8, 4), net.Add(ids, np.int64(1)))
    net.output(net.Mul(vectors, count), net.Transpose(net.Concat(ids, mask, axis=0)))


def compression(net):
    x = net.input(1, 16)
    net.output(net.Mul(net.Sign(x), net.Pow(net.Abs(x), 0.3)), net.ReduceProd(net.Cos(x)))


@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize("network", [picture, heat_map, tokens, compression])
def test_models_with_operators_that_it_lacks(network, activations, tmp_path):
    net, path = Builder(), tmp_path / "q.tflite"
    network(net)
    original = net.save(tmp_path / "float.onnx")
    ((x,), (port,)) = net.samples(8), utcodegen.load(original).inputs
    x = x / 2 if port.dtype == "float32" else (abs(x) * 99 % (7 if network is tokens else 256))
    samples = [x.astype(port.dtype)]
    result = utcodegen.quantize(original, samples, path, activations=activations)
    narrowed = [x.astype(np.int32)] if result.inputs[0].dtype == "int32" else samples
    assert_micro_agrees(path, narrowed, steps=network is compression)
    for want, got in zip(onnx_runtime(original, samples), real_outputs(path, samples), strict=True):
        assert quant.snr(want, got).db > (200 if want.dtype == np.int64 else 20)


def test_what_cannot_be_rewritten_is_refused_and_nothing_is_written(tmp_path):
    net, path = Builder(), tmp_path / "q.tflite"
    net.output(net.Relu(net.Cast(net.input(1, 4, dtype=np.uint16), to=TYPES.FLOAT)))
    with pytest.raises(ModelError, match=r"#0 Cast.*TFLite Micro has no CAST for uint16"):
        utcodegen.quantize(net.save(tmp_path / "f.onnx"), [np.ones((2, 1, 4), np.uint16)], path)
    assert not path.exists()


def test_arithmetic_that_needs_64_bits_is_refused(tmp_path):
    net = Builder()
    hashed = net.Mod(net.Mul(net.input(1, dtype=np.int64), np.int64(2**30 + 3)), np.int64(5))
    net.output(net.Relu(net.Gather(net.weights(5, 4), hashed)))
    with pytest.raises(ModelError, match="#0 Mul needs more than 32 bits on sample 2"):
        utcodegen.quantize(net.save(tmp_path / "f.onnx"), [[[0], [1], [2]]], tmp_path / "q")


def _hard_gate(net):
    """Its float product is far beyond an int32, in the steps of the next layer."""
    net.LOGISTIC(net.MUL(net.real(4, 6), 1e30))


def _flat_softmax(net):
    net.softmax(net.ADD(net.MUL(net.real(1, 2000), 0.01), np.arange(2000) == 0))


def _long_mean(net):
    net.mean(net.ADD(net.MUL(net.real(1, 2**17), 0.01), 1.0), 1)


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (_hard_gate, {"keep_float": [0], "float_inputs": True}),
        (_flat_softmax, {}),
        (_long_mean, {"activations": "int16"}),
    ],
)
def test_no_file_relies_on_what_it_gets_wrong(network, options, tmp_path):
    net, path = networks.FloatNet(), tmp_path / "q.tflite"
    network(net)
    original, samples = net.save(tmp_path / "float.tflite"), net.samples(3)
    utcodegen.quantize(original, samples, path, **options)
    assert_micro_agrees(path, samples)
    assert network is _flat_softmax or decibels(original, path, samples)[0] > 30
