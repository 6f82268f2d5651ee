"""Small files that ask for more than the limits allow. Each builder gives the file's bytes."""

from functools import partial

import numpy as np
from flatbuffers import flexbuffers

from tests.cases import weighted
from tests.cases.control import add, apply, function, loop
from tests.cases.net import SAME, Net
from utcodegen import limits
from utcodegen.export.tflite.encode import _Writer, encode

SIDE = 4096  # of a square that is the largest tensor


def raw(subgraph=lambda _: {}, model=lambda _: {}, code="ABS"):
    """A file with the fields that the two functions write, for what records cannot express."""
    writer = _Writer()
    fields = {
        "Version": 3,
        "Subgraphs": writer.tables([writer.table("SubGraph", **subgraph(writer))]),
        "OperatorCodes": writer.tables([writer.operator_code(code, "", 1)]),
    }
    writer.builder.Finish(writer.table("Model", **fields | model(writer)), file_identifier=b"TFL3")
    return bytes(writer.builder.Output())


def repeated(writer, table, count):
    """A vector in which every entry is the same table."""
    end = writer.vector(np.zeros(count), "<u4")
    entries = np.frombuffer(writer.builder.Bytes, "<u4", count, writer.builder.Head() + 4)
    entries[:] = end - table - 4 * np.arange(1, count + 1)
    return end


def many(field, kind, count=2_000_000, **fields):
    """Each of `fields` is a function that writes it."""

    def write(writer):
        table = writer.table(kind, **{name: make(writer) for name, make in fields.items()})
        return {field: repeated(writer, table, count)}

    return write


def one_buffer_many_times():
    def tensors(writer):
        return {"Tensors": writer.tables([writer.table("Tensor", Buffer=i) for i in range(999)])}

    data = lambda writer: writer.builder.CreateByteVector(bytes(2**22))  # noqa: E731
    return raw(tensors, many("Buffers", "Buffer", 999, Data=data))


def one_name_many_times():
    name = lambda writer: writer.builder.CreateString("n" * 2**20)  # noqa: E731
    return raw(many("Tensors", "Tensor", 20_000, Name=name))


def one_list_of_scales_many_times():
    def scales(writer):
        return writer.table("QuantizationParameters", Scale=writer.vector(np.ones(2**18), "<f4"))

    return raw(many("Tensors", "Tensor", 20_000, Quantization=scales))


def one_custom_option_many_times():
    options = lambda w: w.builder.CreateByteVector(flexbuffers.Dumps({"a": [1] * 9999}))  # noqa: E731
    return raw(many("Operators", "Operator", 999, CustomOptions=options), code="CUSTOM")


def built(build):
    def content(*arguments):
        net = Net()
        return encode(net.record(build(net, *arguments)))

    return content


@built
def long_shape(net):
    net.operator("RESHAPE", [net.input((4,)), net.integers([2**30] * 10**5)], net.tensor((4,)))


@built
def large_tensor(net):
    apply(net, "ABS", net.input((SIDE, SIDE + 1)))


@built
def many_operands(net):
    net.operator("ADD_N", [net.input((1,))] * 100_000, net.like(0))


@built
def many_inputs(net):
    return [net.input((1,)) for _ in range(1025)][:1]


@built
def many_large_inputs(net):
    return [net.input((SIDE, SIDE), kind="INT64") for _ in range(100)]


@built
def many_large_transposes(net):
    x = net.input((SIDE, SIDE))
    for _ in range(1000):
        x = net.operator("TRANSPOSE", [x, net.integers([1, 0])], net.like(x))


@built
def large_tensors_at_the_end(net):
    """All that the other limits let through is read before this one is passed."""
    x = net.input((1, 4, 4, 4))
    for _ in range(limits.OPERATORS.most - 100):
        x = weighted.conv(net, x, 4, (1, 1), style="usual", per_channel=True)
    x = net.input((SIDE, SIDE))
    for _ in range(20):
        x = apply(net, "ABS", x)


@built
def many_widened_weights(net):
    weights = net.constant(np.zeros((SIDE, SIDE // 4), np.int8), 1.0)
    for _ in range(1000):
        net.operator("DEQUANTIZE", [weights], net.tensor((SIDE, SIDE // 4), kind="FLOAT32"))


@built
def many_large_failures(net):
    x = net.input((1, 1))
    for _ in range(1000):
        net.operator("TILE", [x, net.integers([SIDE, SIDE])], net.tensor((), kind="BOOL"))


@built
def many_large_variables(net):
    for _ in range(100):
        apply(net, "NEG", net.variable((SIDE, SIDE), kind="INT64"))


def pool(net, x, size, stride=1):
    options = {"FilterHeight": size, "FilterWidth": size, "StrideH": stride, "StrideW": stride}
    return net.operator(
        "AVERAGE_POOL_2D", [x], net.like(x), "Pool2DOptions", Padding=SAME, **options
    )


def conv(net, x, weights, dilation=1):
    options = {"DilationHFactor": dilation, "DilationWFactor": dilation, "StrideH": 1, "StrideW": 1}
    return net.operator("CONV_2D", [x, weights, -1], net.like(x), "Conv2DOptions", **options)


def ones(net, *shape):
    return net.constant(np.ones(shape, np.int8), 0.001)


def filled(net, *shape):
    return net.operator("FILL", [net.integers(shape), ones(net)], net.tensor(shape, 0.001))


@built
def large_window(net):
    pool(net, net.input((1, 1, 1, 1)), 2048)


@built
def large_convolution(net):
    conv(net, net.input((1, 256, 256, 256)), ones(net, 256, 3, 3, 256))


@built
def folded_fills(net):
    for _ in range(1000):
        filled(net, 1024, 1024)


@built
def folded_ranges(net):
    for _ in range(1000):
        net.operator("RANGE", map(net.integers, (0, SIDE**2, 1)), net.tensor((), kind="INT32"))


@built
def folded_curves(net):
    x = ones(net, 2040, 2048)
    for _ in range(100):
        x = net.operator("SOFTMAX", [x], net.tensor((), 1 / 256, -128), "SoftmaxOptions", Beta=1)


@built
def folded_convolution(net):
    conv(net, filled(net, 1, 64, 64, 256), filled(net, 256, 3, 3, 256))


def nested_loops(net, x, count):
    def step(inner, end, y):
        return [end, *loop(inner, end, [y], lambda n, z: [add(n, z, z)])]

    return loop(net, count, [count, x], step)[1:]


@built
def folded_loops(net):
    return nested_loops(net, net.integers([1]), net.integers([limits.ITERATIONS]))


@built
def long_loops(net):
    """Only a run shows that this is too much."""
    return nested_loops(net, net.input((1,), kind="FLOAT32"), net.integers([limits.ITERATIONS]))


@built
def unrolled_loop(net):
    def grow(inner, y):
        return [inner.operator("CONCATENATION", [y, ones(inner, 1)], inner.like(y))]

    return loop(net, net.integers([2**30]), [net.input((1,), 0.001, 0)], grow)


@built
def inlined_subgraphs(net):
    def calls(inner, x, number):
        for _ in range(20):
            x = inner.operator(
                "STABLEHLO_COMPOSITE", [x], inner.like(x), "StableHLOCompositeOptions",
                DecompositionSubgraphIndex=number,
            )  # fmt: skip
        return [x]

    x = net.input((1,))
    number = function(net, [x], lambda inner, y: [add(inner, y, y)])
    for _ in range(7):
        number = function(net, [x], partial(calls, number=number))
    return calls(net, x, number)


# Each with the limit that refuses it.
PAST_A_LIMIT = {
    "a file of 256 MiB and a byte": (lambda: raw().ljust(2**28 + 1), limits.BYTES),
    "2 million tensors": (lambda: raw(many("Tensors", "Tensor")), limits.TENSORS),
    "2 million operators": (lambda: raw(many("Operators", "Operator")), limits.OPERATORS),
    "2 million subgraphs": (lambda: raw(model=many("Subgraphs", "SubGraph")), limits.ENTRIES),
    "2 million metadata entries": (lambda: raw(model=many("Metadata", "Metadata")), limits.ENTRIES),
    "one buffer many times": (one_buffer_many_times, limits.BYTES),
    "one name many times": (one_name_many_times, limits.TEXT),
    "one list of scales many times": (one_list_of_scales_many_times, limits.NUMBERS),
    "one custom option many times": (one_custom_option_many_times, limits.OPTIONS),
    "a shape of 100,000 numbers": (long_shape, limits.LIST),
    "an operator with 100,000 inputs": (many_operands, limits.OPERANDS),
    "1,025 inputs": (many_inputs, limits.PORTS),
    "100 largest inputs": (many_large_inputs, limits.ELEMENTS),
    "1,000 largest transposes": (many_large_transposes, limits.ELEMENTS),
    "1,000 largest tiles, all invalid": (many_large_failures, limits.ELEMENTS),
    "large tensors behind 8,000 layers": (large_tensors_at_the_end, limits.ELEMENTS),
    "one filter widened 1,000 times": (many_widened_weights, limits.BYTES),
    "100 largest variables": (many_large_variables, limits.FOLDING),
    "a 2048x2048 window": (large_window, limits.STEPS),
    "39 billion MACs": (large_convolution, limits.OPERATIONS),
    "1,000 folded fills": (folded_fills, limits.FOLDING),
    "1,000 folded ranges": (folded_ranges, limits.FOLDING),
    "100 folded softmaxes": (folded_curves, limits.FOLDING),
    "a folded convolution": (folded_convolution, limits.FOLDING),
    "folded nested loops": (folded_loops, limits.STEPS),
    "an endless unrolled loop": (unrolled_loop, limits.OPERATORS),
    "20⁸ inlined subgraphs": (inlined_subgraphs, limits.OPERATORS),
}
