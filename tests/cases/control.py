"""Branches, loops, composites and resource variables."""

from dataclasses import replace

import numpy as np
from flatbuffers import flexbuffers

from tests.cases.net import Sweep
from tests.cases.simple import reshape
from tests.cases.weighted import dense

CODING = 0.05, -3


def apply(net, name, *inputs, kind=None, table=""):
    """An elementwise operator that keeps the type and scale of its first input."""
    shape = np.broadcast_shapes(*map(net.shape, inputs))
    out = net.tensor(shape, kind=kind) if kind else net.like(inputs[0], shape)
    return net.operator(name, inputs, out, table)


def add(net, a, b):
    return apply(net, "ADD", a, b, table="AddOptions")


def mix(net, x):
    """A dense layer that keeps the scale, so that a loop can repeat it."""
    depth = net.shape(x)[-1]
    weights = net.constant(
        net.random.integers(-127, 128, (depth, depth), np.int8), 0.01 / depth**0.5
    )
    return net.operator("FULLY_CONNECTED", [x, weights, -1], net.like(x), "FullyConnectedOptions")


def function(net, arguments, build):
    """A subgraph whose inputs are like `arguments`."""

    def fill(inner):
        inner.tensors += [replace(net.tensors[x], data=b"") for x in arguments]
        inner.inputs += range(len(arguments))
        return build(inner, *inner.inputs)

    return net.subgraph(fill)


def branch(net, condition, arguments, then, otherwise, results):
    return net.operator(
        "IF",
        [condition, *arguments],
        [net.like(x) for x in results],
        "IfOptions",
        ThenSubgraphIndex=function(net, arguments, then),
        ElseSubgraphIndex=function(net, arguments, otherwise),
    )


def loop(net, limit, values, step):
    """`step` maps the values to their successors, `limit` times."""
    arguments = [net.integers([0]), limit, *values]

    def test(inner, count, end, *_):
        return [apply(inner, "LESS", count, end, kind="BOOL")]

    def body(inner, count, end, *rest):
        return [add(inner, count, inner.integers([1])), end, *step(inner, *rest)]

    results = net.operator(
        "WHILE",
        arguments,
        [net.like(x) for x in arguments],
        "WhileOptions",
        CondSubgraphIndex=function(net, arguments, test),
        BodySubgraphIndex=function(net, arguments, body),
    )
    return results[2:]


def handle(net, name):
    resource = net.tensor((), kind="RESOURCE")
    return net.operator("VAR_HANDLE", [], resource, "VarHandleOptions", SharedName=name)


def read(net, name, shape):
    return net.operator("READ_VARIABLE", [handle(net, name)], net.tensor(shape, *CODING))


def assign(net, name, value):
    net.operator("ASSIGN_VARIABLE", [handle(net, name), value], [])


def initialize(net, shapes):
    def fill(inner):
        for name, shape in shapes.items():
            codes = inner.random.integers(-60, 60, inner.pick((), shape), np.int8)
            assign(inner, name, inner.constant(np.full(shape, codes), *CODING))
        return []

    net.operator("CALL_ONCE", [], [], "CallOnceOptions", InitSubgraphIndex=net.subgraph(fill))


def count_from(net, x):
    """0 or 3, as the data has it."""
    chosen = apply(net, "CAST", x, kind="INT32")
    return apply(net, "MUL", chosen, net.integers([3]), table="MulOptions")


def control_sweep(net):
    shape = (net.between(1, 3), net.between(5, 20))
    a, b = net.input(shape, *CODING), net.input(shape, *CODING)
    flags = [net.input((1,), kind="BOOL") for _ in range(3)]

    def then(inner, x, y):
        return [mix(inner, x), add(inner, x, y)]

    def otherwise(inner, x, y):
        return [add(inner, mix(inner, y), x), mix(inner, mix(inner, y))]

    first, _ = branch(net, flags[0], [a, b], then, otherwise, [a, b])
    add(net, a, first)
    loop(net, count_from(net, flags[1]), [a, b], lambda n, x, y: [add(n, mix(n, x), y), mix(n, x)])

    def nested(inner, x, flag):
        (turned,) = loop(inner, inner.integers([2]), [x], lambda n, z: [mix(n, z)])
        ways = (lambda n, z: [mix(n, z)]), (lambda n, z: [add(n, z, z)])
        return [*branch(inner, flag, [turned], *ways, [x]), flag]

    dense(net, loop(net, net.integers([3]), [mix(net, a), flags[2]], nested)[0], 6)


def variable_sweep(net):
    shape = (1, net.between(5, 20))
    initialize(net, dict.fromkeys(("sum", "left", "right", "delay", "fixed", "looped"), shape))
    x = net.input(shape, *CODING)
    total = add(net, mix(net, read(net, "sum", shape)), x)
    assign(net, "sum", total)
    mix(net, total)
    left, right = read(net, "left", shape), read(net, "right", shape)
    assign(net, "left", right)  # a swap
    assign(net, "right", left)
    add(net, add(net, left, x), read(net, "fixed", shape))
    delayed = read(net, "delay", shape)
    assign(net, "delay", mix(net, x))  # before the old value's last use
    add(net, delayed, x)
    reshape(net, delayed, (-1,))  # an output that is the old state

    def step(inner, y):
        assign(inner, "looped", add(inner, mix(inner, read(inner, "looped", shape)), y))
        return [mix(inner, y)]

    loop(net, net.integers([2]), [x], step)
    read(net, "looped", shape)


def composite_sweep(net):
    a, b = net.input((2, 9), *CODING), net.input((2, 9), *CODING)
    number = function(net, [a, b], lambda n, x, y: [add(n, mix(n, x), y)])
    for pair in (a, b), (b, b):
        net.operator(
            "STABLEHLO_COMPOSITE",
            pair,
            net.like(a),
            "StableHLOCompositeOptions",
            Name="test.mix",
            CompositeAttributes=bytes(flexbuffers.Dumps({})),
            DecompositionSubgraphIndex=number,
        )


SWEEPS = {
    "control": Sweep(control_sweep),
    "variables": Sweep(variable_sweep),
    "composite": Sweep(composite_sweep, "litert", seeds=1, cores=("cortex-m4",)),
}
