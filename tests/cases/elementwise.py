"""Elementwise operators. A family has one sweep for what TFLite Micro runs, and one for LiteRT."""

import numpy as np

from tests.cases.net import NONE, RELU, RELU6, RELU_N1_TO_1, Sweep

ORDERINGS = "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"
EQUALITIES = "EQUAL", "NOT_EQUAL"
_TABLES = {"ADD": "AddOptions", "SUB": "SubOptions", "MUL": "MulOptions", "DIV": "DivOptions"}


def is_coded(kind):
    return kind in ("INT8", "UINT8", "INT16")


def half_range(kind):
    return 2**15 if kind == "INT16" else 128


def coding(net, kind, reach, zero_point=None):
    """Codes for numbers of about that size. `zero_point` is as for int8."""
    if not is_coded(kind):
        return (), 0
    zero_point = net.between(-60, 60) if zero_point is None else zero_point
    scale = reach * net.random.uniform(0.7, 1.4) / half_range(kind)
    return scale, {"INT8": zero_point, "UINT8": zero_point + 128}.get(kind, 0)


def source(net, shape, kind, reach=4, zero_point=None):
    return net.input(shape, *coding(net, kind, reach, zero_point), kind)


def apply(net, name, *inputs, out=None, kind=None, table="", **options):
    """`out` is the output's scale and zero point, if they differ from the last input's."""
    shape = np.broadcast_shapes(*map(net.shape, inputs))
    if out or kind:
        result = net.tensor(shape, *(out or ()), kind=kind or net.tensors[inputs[-1]].type)
    else:
        result = net.like(inputs[-1], shape)
    return net.operator(name, inputs, result, table or _TABLES.get(name, ""), **options)


def scalar(net, like, value):
    model = net.tensors[like]
    data = np.array(value, model.type.lower())
    return net.constant(data, model.scales, (model.zero_points or (0,))[0])


def at_least(net, x, least):
    return apply(net, "MAXIMUM", x, scalar(net, x, least))


def operands(net, kind):
    """Two inputs that broadcast. Most rows are short, since unrolled loops are slow to compile."""
    shape = net.pick((3,), (40, 2), (40, 1), (1, 20, 3), (2, 9, 1, 2), (30, 2), (9, 3, 1), (4, 11))
    other = tuple(net.pick(n, n, n, 1) for n in shape)[net.pick(0, 0, len(shape) - 1) :]
    inputs = [source(net, own, kind, net.pick(4, 4, 1.2)) for own in (shape, other)]
    return inputs[:: net.pick(1, -1)]


def _arithmetic(net, kind, names):
    for name in names:
        reach = net.pick(8, 8, 3, 0.01 if name == "MUL" else 1)
        activation = net.pick(NONE, NONE, NONE, RELU, RELU6, RELU_N1_TO_1)
        options = {"FusedActivationFunction": activation} if name in _TABLES else {}
        apply(net, name, *operands(net, kind), out=coding(net, kind, reach), **options)


def _quotient(net, kind, least):
    """With other scales the oracles would shift by more than 31 bits, or by less than none."""
    a, b = source(net, (40, 2), kind, 4, 0), source(net, (40, 1), kind, 40, 0)
    if kind == "INT16":
        a = apply(net, "FLOOR_MOD", a, scalar(net, a, 100))
    positive = at_least(net, b, least)
    apply(net, "DIV", a, positive, out=coding(net, kind, 0.08, 0))
    negative = apply(net, "MINIMUM", b, scalar(net, b, net.coding(b)[1] - 3))
    apply(net, "DIV", a, negative, out=coding(net, kind, 0.08, 0))


def _prelu(net, kind, slope_kind):
    x, slope = source(net, (1, 3, 4, 9), kind), source(net, (1, 1, 9), slope_kind, 1)
    apply(net, "PRELU", x, slope, out=coding(net, kind, 4), kind=kind)


def _compare(net, kind, names):
    """The oracles compare in steps of 1/256, which is too coarse for the usual int16 scales."""
    for name in names:
        pair = operands(net, kind)
        for x in pair if kind == "INT16" else ():
            net.change(x, scales=(net.between(1, 12) / 256,))
        apply(net, name, *pair, kind="BOOL")


def _select(net, name, kind, condition_shape, other_shape=(4, 3, 5)):
    a = source(net, (4, 3, 5), kind)
    net.inputs.append(net.like(a, other_shape))
    b, condition = net.inputs[-1], net.input(condition_shape, kind="BOOL")
    net.operator(name, [condition, a, b], net.like(a))


def micro_codes(net):
    for kind in "INT8", "INT16":
        _arithmetic(net, kind, ("ADD", "SUB", "SUB", "MUL", "MUL", "SQUARED_DIFFERENCE"))
        for name in "MAXIMUM", "MINIMUM":
            a, b = operands(net, kind)
            net.change(a, scales=net.tensors[b].scales, zero_points=net.tensors[b].zero_points)
            apply(net, name, a, b)
        _prelu(net, kind, "INT8")
        _select(net, "SELECT_V2", kind, (3, 1), (4, 1, 5))
    x, gate = source(net, (1, 3, 2, 10), "INT8"), source(net, (10,), "INT8", 1, -128)
    apply(net, "MUL", x, gate)
    _quotient(net, "INT8", 1)
    _compare(net, "INT8", ORDERINGS + EQUALITIES)
    x = source(net, (30, 2), "INT8")
    apply(net, "SUB", scalar(net, x, 17), x)
    apply(net, "GREATER", x, scalar(net, x, 17), kind="BOOL")
    x = source(net, (30, 2), "INT8", zero_point=0)  # or TFLite Micro counts it once too often
    net.inputs += [net.like(x), net.like(x)]
    apply(net, "ADD_N", x, *net.inputs[-2:], out=coding(net, "INT8", 12))


def litert_codes(net):
    _arithmetic(net, "UINT8", ("ADD", "SUB", "MUL"))
    _quotient(net, "UINT8", 129)
    _quotient(net, "INT16", 1)
    _compare(net, "UINT8", ORDERINGS + EQUALITIES)
    _compare(net, "INT16", EQUALITIES)
    for name in ORDERINGS:
        apply(net, name, *(net.input((60, 1), 0.001, 0, "INT16") for _ in "ab"), kind="BOOL")
    for name in "MAXIMUM", "MINIMUM":
        x = source(net, (50, 1), "UINT8")
        net.inputs.append(net.like(x, (2,)))
        apply(net, name, x, net.inputs[-1])
    _prelu(net, "UINT8", "UINT8")


def whole_numbers(net):
    for kind in "INT32", "INT64":
        _arithmetic(net, kind, ("ADD", "SUB", "MUL"))
        _compare(net, kind, ORDERINGS + EQUALITIES)
        for name in "MAXIMUM", "MINIMUM":
            apply(net, name, *operands(net, kind))
        apply(net, "NEG", source(net, (9,), kind))
    for kind in "INT8", "INT16", "INT32", "INT64":
        a, b = (net.input(shape, (), 0, kind) for shape in ((30, 2), (30, 1)))
        negative = apply(net, "MINIMUM", b, scalar(net, b, -2))
        names = {"INT32": ("FLOOR_MOD", "FLOOR_DIV", "DIV"), "INT64": ("FLOOR_MOD",)}
        for name in names.get(kind, ("FLOOR_MOD", "FLOOR_DIV")):
            for divisor in net.pick(negative, at_least(net, b, 1)), scalar(net, a, 7):
                apply(net, name, a, divisor)
    a, b = (source(net, (30, 1), "INT32") for _ in "ab")
    small = apply(net, "FLOOR_MOD", a, scalar(net, a, -9))
    apply(net, "POW", small, apply(net, "FLOOR_MOD", b, scalar(net, b, 9)))
    apply(net, "SQUARED_DIFFERENCE", small, scalar(net, a, -4))
    apply(net, "ADD_N", a, b, a)
    apply(net, "ABS", a)
    apply(net, "SIGN", a)


def selections(net):
    for name in "LOGICAL_AND", "LOGICAL_OR", *EQUALITIES:
        apply(net, name, *operands(net, "BOOL"))
    apply(net, "LOGICAL_NOT", source(net, (20,), "BOOL"))
    kinds = "INT8", "UINT8", "INT16", "INT32", "INT64", "FLOAT32", "BOOL"
    for kind in kinds:
        _select(net, "SELECT", kind, net.pick((4,), (4, 3, 5), ()))
        _select(net, "SELECT_V2", kind, net.pick((5,), (4, 3, 1)), net.pick((), (3, 5)))
    for kind in *kinds, "UINT16", "UINT32":
        x, target = net.input((40, 1), (), 0, kind), net.pick(*kinds)
        apply(net, "CAST", at_least(net, x, 0) if kind == "FLOAT32" else x, kind=target)


def reals(net):
    x, y = (source(net, shape, "FLOAT32") for shape in ((75, 2), (75, 1)))
    wide = apply(net, "MUL", x, scalar(net, x, 5))
    for name in (
        *("ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "HARD_SWISH", "NEG", "RELU"),
        *("RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "ROUND", "SIGN", "SIN", "SQUARE", "TANH"),
    ):
        apply(net, name, wide)
    for approximate in False, True:
        apply(net, "GELU", wide, table="GeluOptions", Approximate=approximate)
    apply(net, "LOGISTIC", x)  # below -9 the oracles take exp(x) for it
    apply(net, "LEAKY_RELU", x, table="LeakyReluOptions", Alpha=0.3)
    positive = at_least(net, wide, 0.01)
    for name in "LOG", "RSQRT", "SQRT":
        apply(net, name, positive)
    _arithmetic(net, "FLOAT32", ("ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE"))
    _compare(net, "FLOAT32", ORDERINGS + EQUALITIES)
    for name in "MAXIMUM", "MINIMUM", "FLOOR_DIV", "FLOOR_MOD":
        apply(net, name, wide, y)
    apply(net, "PRELU", x, y)
    apply(net, "POW", positive, y)
    apply(net, "POW", x, scalar(net, x, 3))
    apply(net, "ADD_N", x, wide, x)
    apply(net, "QUANTIZE", x, out=coding(net, "INT16", 1.5), kind="INT16")
    codes = net.random.integers(-127, 128, (75, 2), np.int8)
    for weights in (
        net.constant(codes.astype(np.float16) / 7),
        net.constant(codes, net.random.uniform(0.01, 0.1, 2), axis=1),
    ):
        apply(net, "MUL", apply(net, "DEQUANTIZE", weights, kind="FLOAT32"), x)


def chains(net):
    """What becomes one table: swish, a hard sigmoid, a float island, and a round trip."""
    x = source(net, (2, 200), "INT8")
    apply(net, "MUL", apply(net, "LOGISTIC", x, out=(2**-8, -128)), x)
    shifted = apply(net, "ADD", x, scalar(net, x, 50))
    apply(net, "MUL", apply(net, "RELU6", shifted), scalar(net, x, 90))
    real = apply(net, "SQUARE", apply(net, "DEQUANTIZE", x, kind="FLOAT32"))
    apply(net, "QUANTIZE", real, out=coding(net, "INT8", 9, -128), kind="INT8")
    scale, zero_point = net.coding(x)
    unsigned = apply(net, "QUANTIZE", x, out=(scale, zero_point + 128), kind="UINT8")
    apply(net, "QUANTIZE", unsigned, out=(scale, zero_point), kind="INT8")


SWEEPS = {
    "micro_codes": Sweep(micro_codes, cores=("cortex-m55", "cortex-m0plus")),
    "litert_codes": Sweep(litert_codes, "litert", cores=("cortex-m3",)),
    "whole_numbers": Sweep(whole_numbers, "litert", cores=("cortex-m0plus",)),
    "selections": Sweep(selections, "litert", cores=("cortex-m4",)),
    "real_elements": Sweep(reals, "litert", cores=("cortex-m4",)),
    "chains": Sweep(chains, cores=("cortex-m4",)),
}
