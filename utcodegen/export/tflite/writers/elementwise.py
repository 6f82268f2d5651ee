"""Operators that compute each element from the matching elements of their inputs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np

from utcodegen.export.tflite.writing import Subgraph, constant, like
from utcodegen.fixed import Activation
from utcodegen.frontends.tflite.records import Option
from utcodegen.ir import FLOAT32, Op, Value
from utcodegen.ops.arithmetic import Add, Arithmetic, Div, Mul, Prelu, SquaredDifference, Sub
from utcodegen.ops.binary import Combine, Compare, Select
from utcodegen.ops.convert import Cast, Dequantize, Quantize, Requantize
from utcodegen.ops.curves import HardSwish, Rsqrt, Sigmoid
from utcodegen.ops.unary import Abs, LeakyRelu, Sampled, Unary

Inputs = Sequence[Value]

_FUSABLE = Activation.NONE, Activation.RELU, Activation.RELU_N1_TO_1, Activation.RELU6


@contextmanager
def fused(target: Subgraph, activation: Activation, out: Value) -> Iterator[tuple[Value, int]]:
    """Yields the tensor that an operator should write, and the code of its fused activation.

    An activation that TFLite cannot fuse is added after the operator, as a clamp.
    """
    if activation in _FUSABLE:
        yield out, _FUSABLE.index(activation)
    else:
        yield (unclamped := like(out)), 0
        _clamp(target, activation, unclamped, out)


def _clamp(target: Subgraph, activation: Activation, x: Value, out: Value) -> None:
    """Clamps with MAXIMUM and MINIMUM, since TFLite Micro has no RELU_0_TO_1 or RELU_N1_TO_1."""
    kind, raised = out.type, like(out)
    real = kind.dtype == FLOAT32
    limits = (
        activation.value if real else activation.bounds(kind.scale, kind.zero_point, kind.dtype)
    )
    low, high = (
        constant(np.array([limit]).reshape([1] * len(kind.shape)), kind) for limit in limits
    )
    target.add("MAXIMUM", (x, low), (raised,))
    target.add("MINIMUM", (raised, high), (out,))


def _requantize(target: Subgraph, op: Requantize, inputs: Inputs, out: Value) -> None:
    if op.activation in (Activation.RELU, Activation.RELU6):
        target.add(op.activation.name, inputs, (out,))
    elif op.activation is not Activation.NONE:
        _clamp(target, op.activation, inputs[0], out)
    elif out.type.dtype == FLOAT32:
        target.reshape(inputs[0], out)
    else:
        target.add("QUANTIZE", inputs, (out,))


def _arithmetic(target: Subgraph, op: Arithmetic, inputs: Inputs, out: Value) -> None:
    kind = type(op).__name__
    options: dict[str, Option] = {"PotScaleInt16": False} if isinstance(op, Add | Sub) else {}
    with fused(target, op.activation, out) as (result, code):
        target.add(kind.upper(), inputs, (result,), kind, FusedActivationFunction=code, **options)


def _squared_difference(target: Subgraph, op: Arithmetic, inputs: Inputs, out: Value) -> None:
    result = out if op.activation is Activation.NONE else like(out)
    target.add("SQUARED_DIFFERENCE", inputs, (result,))
    if result is not out:
        _clamp(target, op.activation, result, out)


def _named(target: Subgraph, op: Unary | Sampled | Combine, inputs: Inputs, out: Value) -> None:
    target.add(op.name, inputs, (out,))


def _sigmoid(target: Subgraph, op: Sigmoid, inputs: Inputs, out: Value) -> None:
    target.add("TANH" if op.tanh else "LOGISTIC", inputs, (out,))


def _leaky_relu(target: Subgraph, op: LeakyRelu, inputs: Inputs, out: Value) -> None:
    target.add("LEAKY_RELU", inputs, (out,), "LeakyRelu", Alpha=op.slope)


def plain(name: str, target: Subgraph, _: Op, inputs: Inputs, out: Value) -> None:
    target.add(name, inputs, (out,))


WRITERS: dict[type[Op], Callable[..., None]] = {
    **dict.fromkeys((Add, Div, Mul, Sub), _arithmetic),
    **dict.fromkeys((Combine, Compare, Sampled, Unary), _named),
    Abs: partial(plain, "ABS"),
    Cast: partial(plain, "CAST"),
    Dequantize: partial(plain, "DEQUANTIZE"),
    HardSwish: partial(plain, "HARD_SWISH"),
    LeakyRelu: _leaky_relu,
    Prelu: partial(plain, "PRELU"),
    Quantize: partial(plain, "QUANTIZE"),
    Requantize: _requantize,
    Rsqrt: partial(plain, "RSQRT"),
    Select: partial(plain, "SELECT_V2"),
    Sigmoid: _sigmoid,
    SquaredDifference: _squared_difference,
}
