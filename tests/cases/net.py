"""Builds .tflite files. It works out shapes for itself, so that it is a check on the importer."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from utcodegen.export.tflite.encode import encode
from utcodegen.frontends.tflite.records import ModelRecord, OperatorRecord, TensorRecord

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)


@dataclass(frozen=True)
class Sweep:
    """Many independent layers in one model, so that they compile together."""

    build: Callable
    oracle: str = "tflm"  # or "litert"
    # The first is built for the host, and for Arm with GCC; the others for Arm with Clang.
    # With none, it only holds the reference against the oracle.
    cores: tuple = ("cortex-m4", "cortex-m0plus")
    seeds: int = 4


class Net:
    """Tensors are known by index. Whatever no operator reads becomes an output."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.tensors, self.operators, self.inputs, self.others = [], [], [], []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def any_scale(self):
        return float(np.float32(10 ** self.random.uniform(-2.5, -0.5)))

    def any_zero_point(self):
        return self.pick(-128, -128, 127, 0, self.between(-128, 127), self.between(-30, 30))

    def shape(self, tensor):
        return self.tensors[tensor].shape

    def coding(self, tensor):
        return self.tensors[tensor].scales[0], self.tensors[tensor].zero_points[0]

    def tensor(self, shape, scale=(), zero_point=0, kind="INT8", data=b"", axis=0):
        scales = tuple(np.atleast_1d(np.float32(scale)).tolist())
        name, shape = f"t{len(self.tensors)}", tuple(map(int, shape))
        zero_points = (zero_point,) * len(scales)
        self.tensors.append(TensorRecord(name, kind, shape, scales, zero_points, axis, data))
        return len(self.tensors) - 1

    def input(self, shape, scale=None, zero_point=None, kind="INT8"):
        """Only int8, uint8 and int16 get a scale unasked. A scale of () gives them none."""
        if scale is None:
            scale = self.any_scale() if kind in ("INT8", "UINT8", "INT16") else ()
        if zero_point is None:
            any_code = self.any_zero_point()
            zero_point = {"INT8": any_code, "UINT8": any_code + 128}.get(kind, 0)
        self.inputs.append(self.tensor(shape, scale, zero_point, kind))
        return self.inputs[-1]

    def constant(self, array, scale=(), zero_point=0, axis=0):
        kind = array.dtype.name.upper()
        return self.tensor(array.shape, scale, zero_point, kind, array.tobytes(), axis)

    def integers(self, values):
        return self.constant(np.array(values, np.int32))

    def operator(self, name, inputs, output, table="", intermediates=(), **options):
        """`output` may be a list."""
        outputs = tuple(output) if isinstance(output, list | tuple) else (output,)
        self.operators.append(
            OperatorRecord(name, tuple(inputs), outputs, table, options, "", tuple(intermediates))
        )
        return output

    def custom(self, code, inputs, output, **options):
        self.operator("CUSTOM", inputs, output, **options)
        self.operators[-1] = replace(self.operators[-1], custom_code=code)
        return output

    def like(self, tensor, shape=None):
        """A new tensor of the same type and scale."""
        model = self.tensors[tensor]
        shape = model.shape if shape is None else shape
        return self.tensor(shape, model.scales, (model.zero_points or (0,))[0], model.type)

    def variable(self, *arguments, **keywords):
        tensor = self.tensor(*arguments, **keywords)
        self.change(tensor, is_variable=True)
        return tensor

    def subgraph(self, build):
        """Its number. `build` fills a Net of its own, and returns its outputs."""
        inner = Net()
        inner.random, inner.others = self.random, self.others
        self.others.append(replace(inner.record(build(inner)), others=()))
        return len(self.others)

    def change(self, tensor, **fields):
        self.tensors[tensor] = replace(self.tensors[tensor], **fields)

    def record(self, outputs=None):
        if outputs is None:
            read = {index for operator in self.operators for index in operator.inputs}
            outputs = [i for op in self.operators for i in op.outputs if i not in read]
        return ModelRecord(
            *map(tuple, (self.tensors, self.operators, self.inputs, outputs, self.others))
        )

    def save(self, path, outputs=None):
        path.write_bytes(encode(self.record(outputs)))
        return path


def window_options(net, x, kernel, stride, dilation, padding):
    """The output's batch, height and width, and the options that give them."""
    batch, *size, _ = net.shape(x)
    extents = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    if any(extent > length for extent, length in zip(extents, size, strict=True)):
        padding = SAME
    if padding == VALID:
        size = [length - extent + 1 for length, extent in zip(size, extents, strict=True)]
    size = [-(-length // step) for length, step in zip(size, stride, strict=True)]
    return (batch, *size), {"Padding": padding, "StrideH": stride[0], "StrideW": stride[1]}
