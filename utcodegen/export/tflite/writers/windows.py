"""Convolutions, pools and products of matrices."""

from collections.abc import Callable
from dataclasses import replace

from utcodegen.export.tflite.writers.elementwise import Inputs, fused
from utcodegen.export.tflite.writers.movement import write_pad
from utcodegen.export.tflite.writers.strided import write_picking
from utcodegen.export.tflite.writing import Subgraph, integers, like
from utcodegen.fixed import Activation
from utcodegen.frontends.tflite.records import Option
from utcodegen.ir import Op, Slide, Value, Window, require
from utcodegen.ops.constraints import limits
from utcodegen.ops.layout import Pad
from utcodegen.ops.pool import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D
from utcodegen.ops.strided import picking, positions
from utcodegen.ops.weighted.conv import Conv2D, DepthwiseConv2D
from utcodegen.ops.weighted.dense import FullyConnected
from utcodegen.ops.weighted.matmul import MatMul
from utcodegen.ops.weighted.transpose_conv import TransposeConv2D

_SAME, _VALID = 0, 1
_POOLS = {AveragePool2D: "AVERAGE_POOL_2D", L2Pool2D: "L2_POOL_2D", MaxPool2D: "MAX_POOL_2D"}


def _padding(window: Window, height: int, width: int) -> int | None:
    """Returns SAME or VALID if either gives the window the same positions, and else None."""
    if window.is_same(height, width):
        return _SAME
    return None if window.leaves(height, width) else _VALID


def _strides(window: Window) -> dict[str, Option]:
    return {"StrideH": window.vertical.stride, "StrideW": window.horizontal.stride}


def _padded(
    target: Subgraph, window: Window, x: Value, fill: float | None = None
) -> tuple[Value, dict[str, Option]]:
    """Returns the input and the window's options, adding a PAD if SAME and VALID do not fit."""
    padding = _padding(window, *x.type.shape[1:3])
    if padding is None:
        down, across = window.vertical, window.horizontal
        pad = Pad(((0, 0), (down.before, down.after), (across.before, across.after), (0, 0)), fill)
        unpadded, x = x, like(x, *pad.infer((x.type,), (x.type,)))
        write_pad(target, pad, (unpadded,), x)
    return x, {"Padding": _VALID if padding is None else padding, **_strides(window)}


def _conv(target: Subgraph, op: Conv2D | DepthwiseConv2D, inputs: Inputs, out: Value) -> None:
    x, options = _padded(target, op.window, inputs[0])
    options["DilationHFactor"] = op.window.vertical.dilation
    options["DilationWFactor"] = op.window.horizontal.dilation
    name = "CONV_2D"
    if isinstance(op, DepthwiseConv2D):
        name, options["DepthMultiplier"] = f"DEPTHWISE_{name}", out.type.shape[3] // x.type.shape[3]
    with fused(target, op.activation, out) as (result, options["FusedActivationFunction"]):
        target.add(name, (x, *inputs[1:]), (result,), type(op).__name__, **options)


def _pool(target: Subgraph, op: Pool2D, inputs: Inputs, out: Value) -> None:
    (x,), window = inputs, op.window
    require(window.vertical.dilation == window.horizontal.dilation == 1, "TFLite dilates no pool")
    require(
        isinstance(op, MaxPool2D) or _padding(window, *x.type.shape[1:3]) is not None,
        "TFLite pads this kind of pool only as SAME",
    )
    x, options = _padded(target, window, x, limits(x.type.dtype)[0])
    options["FilterHeight"], options["FilterWidth"] = window.size
    with fused(target, op.activation, out) as (result, options["FusedActivationFunction"]):
        target.add(_POOLS[type(op)], (x,), (result,), "Pool2D", **options)


def _transpose_conv(target: Subgraph, op: TransposeConv2D, inputs: Inputs, out: Value) -> None:
    (x, weights, bias), (batch, height, width, channels) = inputs, out.type.shape
    down, across = op.window.vertical, op.window.horizontal
    padding = _padding(op.window, height, width)
    if padding is None:  # compute the margins too, and then crop them

        def reach(slide: Slide, length: int, kept: int) -> int:
            return max((length - 1) * slide.stride + slide.size, slide.before + kept)

        size = reach(down, x.type.shape[1], height), reach(across, x.type.shape[2], width)
        bare = Window(*(replace(slide, before=0, after=0) for slide in (down, across)))
        whole = like(out, (batch, *size, channels))
        _transpose_conv(target, replace(op, window=bare, size=size), inputs, whole)
        kept = positions(whole.type.shape)[:, down.before :, across.before :][:, :height, :width]
        write_picking(target, picking(kept, whole.type), (whole,), out)
        return
    options = {"Padding": padding, **_strides(op.window)}
    operands = integers(out.type.shape), weights, x, bias
    with fused(target, op.activation, out) as (result, options["FusedActivationFunction"]):
        target.add("TRANSPOSE_CONV", operands, (result,), "TransposeConv", **options)


def _dense(target: Subgraph, op: FullyConnected, inputs: Inputs, out: Value) -> None:
    options: dict[str, Option] = {"KeepNumDims": op.keep_dims and len(out.type.shape) != 2}
    with fused(target, op.activation, out) as (result, options["FusedActivationFunction"]):
        target.add("FULLY_CONNECTED", inputs, (result,), "FullyConnected", **options)


def _matmul(target: Subgraph, op: MatMul, inputs: Inputs, out: Value) -> None:
    x, weights, bias = inputs
    require(
        bias.data is not None and not bias.data.any() and op.dense.activation is Activation.NONE,
        "a product of computed matrices can have no bias or activation",
    )
    if not op.dense.keep_dims or len(x.type.shape) < 2:
        depth = weights.type.shape[-1]
        x = target.reshaped(x, (x.type.size // depth, depth))
    product = out if len(out.type.shape) > 1 else like(out, (1, *out.type.shape))
    target.add("BATCH_MATMUL", (x, weights), (product,), "BatchMatMul", AdjY=True)
    if product is not out:
        target.reshape(product, out)


WRITERS: dict[type[Op], Callable[..., None]] = {
    **dict.fromkeys(_POOLS, _pool),
    Conv2D: _conv,
    DepthwiseConv2D: _conv,
    FullyConnected: _dense,
    MatMul: _matmul,
    TransposeConv2D: _transpose_conv,
}
