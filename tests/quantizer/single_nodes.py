"""A graph of one node for each operator that can be written, in each type and in several ranks."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.ir import (
    BOOL,
    FLOAT32,
    INT8,
    INT16,
    INT32,
    INT64,
    STORED_TYPES,
    UINT8,
    Graph,
    Node,
    Origin,
    Quantization,
    Slide,
    TensorType,
    UnsupportedError,
    Value,
    Window,
)
from utcodegen.ops.arithmetic import Add, Div, Mul, Prelu, SquaredDifference, Sub
from utcodegen.ops.binary import Combine, Compare, Select
from utcodegen.ops.convert import Cast, Dequantize, Quantize, Requantize
from utcodegen.ops.curves import HardSwish, Rsqrt
from utcodegen.ops.indexing import Gather, MovingSlice, OneHot, UpdateSlice
from utcodegen.ops.l2_norm import L2Normalize
from utcodegen.ops.layout import Concatenate, Pad, Reshape
from utcodegen.ops.pool import AveragePool2D, L2Pool2D, MaxPool2D
from utcodegen.ops.reduce import Extreme, ExtremePosition, Mean, Product, Sum
from utcodegen.ops.resize import ResizeBilinear, ResizeNearest
from utcodegen.ops.sequence import CumulativeSum, TopK
from utcodegen.ops.softmax import LogSoftmax, Softmax
from utcodegen.ops.strided import picking, positions
from utcodegen.ops.unary import _FORMULAS, Abs, LeakyRelu, Sampled, Unary

KINDS = {dtype.name: TensorType(dtype, ()) for dtype in STORED_TYPES} | {
    f"{dtype} codes": TensorType(dtype, (), Quantization((np.float32(0.25),), (zero_point,)))
    for dtype, zero_point in ((INT8, -3), (UINT8, 100), (INT16, 0))
}
SHAPES = (7,), (2, 3), (1, 3, 2, 3), (2, 3, 2, 2, 3), (2, 2, 2, 2, 2, 3)

_RELATIONS = "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"
_PAIRINGS = "FLOOR_DIV", "FLOOR_MOD", "LOGICAL_AND", "LOGICAL_OR", "MAXIMUM", "MINIMUM", "POW"


def _value(kind, shape):
    return Value("x", replace(kind, shape=shape))


def _constant(numbers, kind):
    data = np.array(numbers, kind.dtype)
    return Value("", replace(kind, shape=data.shape), data)


def _nodes(kind, shape):
    """A label, the operator, its inputs and the types of its outputs."""
    rank, x = len(shape), _value(kind, shape)
    other = _value(kind, tuple(n if axis % 2 else 1 for axis, n in enumerate(shape)))
    truth, index = KINDS["bool"], KINDS["int32"]
    places = positions(shape)
    same = {
        **{name: Unary(name) for name in _FORMULAS if name != "ERF"},
        **{f"clamp {a.name}": Requantize(a) for a in Activation},
        **{f"coded {type(op).__name__}": op for op in (Abs(), Rsqrt(), HardSwish())},
        "coded ELU": Sampled("ELU"),
        "leaky": LeakyRelu(0.25),
        "softmax": Softmax(1.0),
        "log softmax": LogSoftmax(),
        "l2": L2Normalize(),
        "reshape": Reshape((places.size,)),
        "transpose": picking(places.T, x.type),
        "slice": picking(places[..., ::-2], x.type),
        "broadcast": picking(np.broadcast_to(places.ravel(), (2, places.size)), x.type),
        "frames": picking(np.arange(4)[:, None] + np.arange(3), x.type),
        "pad": Pad(((0, 1),) * rank),
        "pad with 1": Pad(((1, 0),) * rank, 1),
        "cumsum": CumulativeSum(rank - 1, False, False),
        "cumsum back": CumulativeSum(0, True, True),
    }
    for label, axes in ("last", (rank - 1,)), ("alternate", tuple(range(0, rank, 2))):
        same |= {f"{op.__name__} {label}": op(axes, True) for op in (Sum, Mean, Product)}
        same |= {f"extreme {top} {label}": Extreme(axes, False, top) for top in (False, True)}
    if rank == 4:
        window = Window(*[Slide(2, 1, 1, 0, 0)] * 2)
        pools = AveragePool2D, L2Pool2D, MaxPool2D
        same |= {op.__name__: op(Activation.NONE, window) for op in pools}
        same |= {op.__name__: op((6, 4), False, True) for op in (ResizeBilinear, ResizeNearest)}
    yield from ((label, op, [x], [kind]) for label, op in same.items())
    for op in Add(), Sub(), Mul(), Div(), SquaredDifference(), Prelu(), *map(Combine, _PAIRINGS):
        yield getattr(op, "name", type(op).__name__), op, [x, other], [kind]
    for exponent in 0, 1, 5, -2, 0.5, 1.7:
        yield (
            f"POW {exponent}",
            Combine("POW"),
            [x, _constant(exponent, kind)] if exponent >= 0 or kind.dtype == FLOAT32 else [],
            [kind],
        )
    yield "POW signed", Combine("POW"), [x, _constant(np.arange(shape[-1]), kind)], [kind]
    yield "POW of 10", Combine("POW"), [_constant(10, kind), x], [kind]
    yield from ((name, Compare(name), [x, other], [truth]) for name in _RELATIONS)
    for name, out in KINDS.items():
        # By whether the input, and whether the output, has a scale.
        changes = [[Cast(), Quantize()], [Dequantize(), Requantize()]]
        op = changes[bool(kind.scale)][bool(out.scale)]
        yield f"{type(op).__name__} to {name}", op, [x], [out]
    for out in INT32, INT64:
        for top in False, True:
            op = ExtremePosition((rank - 1,), False, top)
            yield f"position {top} {out}", op, [x], [KINDS[out.name]]
    yield "select", Select(), [_value(truth, other.type.shape), x, other], [kind]
    yield "join", Concatenate(rank - 1), [x, x], [kind]
    yield "top", TopK(2), [x], [kind, index]
    yield "gather", Gather(rank - 1), [x, _constant([[2], [0]], index)], [kind]
    yield "gather nd", Gather(), [x, _constant([[0, 1], [0, 0]], index)], [kind]
    start = _constant([0] * (rank - 1) + [1], index)
    yield "moving slice", MovingSlice((*shape[:-1], 2)), [x, start], [kind]
    yield "update", UpdateSlice(), [x, _value(kind, (*shape[:-1], 2)), start], [kind]
    yield (
        "one hot",
        OneHot(4, rank - 1),
        [_value(index, shape[1:]), _constant(1, kind), _constant(0, kind)],
        [kind],
    )
    if kind.dtype in (INT32, INT64):
        real = KINDS["float32"]
        yield "look up", Gather(), [_value(real, (128, 2)), _value(kind, (*shape[1:], 1))], [real]
        yield (
            "one hot by",
            OneHot(4, 0),
            [_value(kind, shape[1:]), _constant(1, real), _constant(0, real)],
            [real],
        )


def graphs(kind, shape):
    """By label. What the graph itself does not allow is left out."""
    for label, op, shared, kinds in _nodes(kind, shape):
        inputs = [replace(x) for x in shared]
        with suppress(UnsupportedError):
            if inputs:
                shapes = op.infer(tuple(x.type for x in inputs), tuple(kinds))
                outputs = tuple(map(_value, kinds, shapes))
                node = Node(op, tuple(inputs), outputs, Origin(0, label, ""))
                yield (
                    label,
                    Graph((node,), tuple({x: 0 for x in inputs if x.data is None}), outputs),
                )


def sample(graph, random):
    """Small numbers other than 0, which are positive where the operator needs that."""
    label = graph.nodes[0].origin.operator
    is_positive = any(word in label.upper() for word in ("LOG", "SQRT", "POW", "LOOK"))
    is_positive &= label not in ("POW 5", "POW -2", "POW signed")

    def numbers(kind):
        if kind.dtype == BOOL:
            return random.integers(0, 2, kind.shape).astype(BOOL)
        signs = 1 if is_positive or kind.dtype.kind == "u" else random.choice([-1, 1], kind.shape)
        most = 256 if kind.dtype.kind == "u" and "look" not in label else 9
        return (
            signs * random.integers(1, most, kind.shape) / (2 if kind.dtype == FLOAT32 else 1)
        ).astype(kind.dtype)

    return [numbers(x.type) for x in graph.inputs]
