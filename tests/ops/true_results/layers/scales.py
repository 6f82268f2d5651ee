"""Layers whose scales TFLite ignores, or that it approximates badly."""

import numpy as np

from tests.cases import control, reductions, simple
from tests.cases.elementwise import apply
from tests.cases.net import Net
from tests.ops.true_results.checks import (
    real,
)

SHAPE, OUT = (1, 4, 6, 2), (0.07, 11)


class Case:
    """Gathers a model's input codes, and for each output the true numbers and their tolerance."""

    def __init__(self):
        self.net, self.sample, self.truths = Net(), [], {}

    def input(self, shape=SHAPE, scale=0.1, zero_point=-20, kind="INT8", codes=None):
        """The tensor, and the numbers that it holds."""
        x, limits = self.net.input(shape, scale, zero_point, kind), np.iinfo(kind.lower())
        if codes is None:
            codes = self.net.random.integers(limits.min, limits.max, shape, endpoint=True)
        self.sample.append(np.asarray(codes, limits.dtype).reshape(shape))
        return x, real(self.net, x, self.sample[-1])

    def flags(self, values):
        self.sample.append(np.array(values, bool))
        return self.net.input(np.shape(values), kind="BOOL")

    def expect(self, tensor, numbers, steps=0.8):
        self.truths[tensor] = numbers, steps

    def layer(self, name, inputs, numbers, table="", coding=OUT, steps=0.8, **options):
        """A list or a number among the inputs becomes an int32 constant."""
        kind = next((self.net.tensors[x].type for x in inputs if self._is_coded(x)), "INT8")
        operands = [self.net.integers(x) if isinstance(x, list) else x for x in inputs]
        out = self.net.tensor(np.shape(numbers), *coding, kind)
        self.expect(self.net.operator(name, operands, out, table, **options), numbers, steps)

    def _is_coded(self, x):
        return isinstance(x, int) and self.net.tensors[x].scales

    def save(self, folder):
        return self.net.save(folder / "m.tflite", list(self.truths))


def copies(case):
    x, a = case.input()
    case.layer("RESHAPE", [x, [8, 6]], a.reshape(8, 6))
    case.layer("TRANSPOSE", [x, [3, 2, 1, 0]], a.T)
    case.layer("SLICE", [x, [0, 1, 2, 0], [1, 2, 3, 2]], a[:, 1:3, 2:5])
    case.layer("GATHER", [x, [3, 0, 1]], a[:, [3, 0, 1]], "GatherOptions", Axis=1)
    case.layer("TILE", [x, [2, 1, 1, 1]], np.tile(a, (2, 1, 1, 1)))
    margins = [[0, 0], [1, 0], [0, 2], [0, 0]]
    case.layer("PAD", [x, margins], np.pad(a, margins))
    value = case.net.constant(np.int8(30), 0.2, 5)
    case.layer("PADV2", [x, margins, value], np.pad(a, margins, constant_values=5))
    case.layer("MIRROR_PAD", [x, margins], np.pad(a, margins, "reflect"), "MirrorPadOptions")
    case.layer("FILL", [[2, 3], value], np.full((2, 3), 5))
    case.layer("ZEROS_LIKE", [x], 0 * a)
    halves = [case.net.tensor((1, 2, 6, 2), *coding) for coding in (OUT, (0.3, 0))]
    case.net.operator("SPLIT", [case.net.integers(1), x], halves, "SplitOptions", NumSplits=2)
    for half, numbers in zip(halves, np.split(a, 2, axis=1), strict=True):
        case.expect(half, numbers)


def joins(case):
    (x, a), (y, b) = case.input(), case.input(scale=0.04, zero_point=60)
    case.layer("MAXIMUM", [x, y], np.maximum(a, b))
    case.layer("MINIMUM", [x, case.net.constant(np.int8(127), 6 / 255, -128)], np.minimum(a, 6))
    case.layer("SELECT_V2", [case.flags([True, False]), x, y], np.where([True, False], a, b))
    case.layer("PACK", [x, y], np.stack([a, b]), "PackOptions", ValuesCount=2)
    case.layer("CONCATENATION", [x, y], np.concatenate([a, b]), "ConcatenationOptions")
    (x, a), (y, b) = (case.input((9,), scale, 0, "INT16") for scale in (2e-4, 1e-4))
    case.layer("CONCATENATION", [x, y], np.append(a, b), "ConcatenationOptions", (3e-4, 0))


def images(case):
    x, a = case.input()
    doubled = a.repeat(2, axis=1).repeat(2, axis=2)
    case.layer("RESIZE_NEAREST_NEIGHBOR", [x, [8, 12]], doubled, "ResizeNearestNeighborOptions")
    between = np.stack([a, (a + a[:, [1, 2, 3, 3]]) / 2], axis=2).reshape(1, 8, 6, 2)
    case.layer("RESIZE_BILINEAR", [x, [8, 6]], between, "ResizeBilinearOptions", (0.03, 0))
    # These scales differ by 3%, but by less than the 1e-6 that TFLite Micro tolerates.
    x, a = case.input(scale=3e-5, zero_point=0, kind="INT16")
    for name, formula in ("MAX_POOL_2D", np.max), ("AVERAGE_POOL_2D", np.mean):
        out = simple.pool(case.net, x, name)
        case.net.change(out, scales=(3.09e-5,))
        case.expect(out, formula(a.reshape(2, 2, 3, 2, 2), axis=(1, 3)))


def long_resizing(case):
    x, a = case.input((1, 1, 2, 1), codes=[-128, 127])
    out = reductions.resize(case.net, "RESIZE_BILINEAR", x, (1, 700), align_corners=True)
    case.expect(out, np.linspace(*a.ravel(), 700))


def floors(case):
    (x, a), (y, b) = case.input(scale=0.25), case.input((2,), 0.5, 3, codes=[10, -2])
    case.layer("FLOOR_DIV", [x, y], a // b)
    case.layer("FLOOR_MOD", [x, y], a % b)


def subgraphs(case):
    net, (x, a) = case.net, case.input((1, 9), 0.05, 0)

    def coarser(inner, y):
        return [apply(inner, "QUANTIZE", y, out=(0.11, 20))]

    for is_taken in True, False:
        flag = case.flags([is_taken])
        (out,) = control.branch(net, flag, [x], coarser, lambda n, y: [control.add(n, y, y)], [x])
        net.change(out, scales=(0.2,))
        case.expect(out, a if is_taken else (2 * a).clip(-6.4, 6.35), steps=1.1)
    case.expect(control.loop(net, net.integers([1]), [x], coarser)[0], a, steps=2)


def variables(case):
    x, a = case.input((1, 9), 0.03, 40)
    control.initialize(case.net, {"kept": (1, 9)})
    control.assign(case.net, "kept", x)
    case.expect(control.read(case.net, "kept", (1, 9)), a)


def curves(case):
    x, a = case.input((256,), 9, 0, codes=np.arange(-128, 128))
    case.layer("TANH", [x], np.tanh(a), coding=(2**-7, 0))
    x, a = case.input((300,), 2**-12, 0, "INT16", codes=np.arange(1, 301))
    case.layer("LOG", [x], np.log(a), coding=(2**-11, 0), steps=128)
    x, a = case.input((300,), 2**-7, 0, "INT16", codes=np.arange(300))
    case.layer("EXP", [x], np.exp(a), coding=(2**-13, 0), steps=128)


def softmaxes(case):
    peaked = np.where(np.arange(1000), [[-30000], [-10300], [-7000]], 0)
    x, a = case.input((3, 1000), 2**-10, 0, "INT16", codes=peaked)
    shares = np.exp(a) / np.exp(a).sum(axis=1, keepdims=True)
    case.layer("SOFTMAX", [x], shares, "SoftmaxOptions", (2**-15, 0), steps=128, Beta=1.0)
    x, a = case.input((1, 2), 0.0626, 0, codes=[127, -122])
    case.layer("LOG_SOFTMAX", [x], a - a.max(), coding=(1 / 16, 127))


def products(case):
    x, a = case.input((2, 4), 1, 0, codes=[[1, 1, 127, 127], [2, -1, 100, 90]])
    case.layer("REDUCE_PROD", [x, [1]], a.prod(axis=1), "ReducerOptions", (200, 0))
    (x, a), (y, b) = (case.input((9,), 1, 0, "INT16", np.arange(9) * n) for n in (1, 2))
    case.layer("SQUARED_DIFFERENCE", [x, y], (a - b) ** 2, coding=(0.01, 0))


GROUPS = [
    copies, joins, images, long_resizing, floors, subgraphs, variables, curves, softmaxes, products
]  # fmt: skip
