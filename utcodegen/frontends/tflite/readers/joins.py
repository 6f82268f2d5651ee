"""Operators that join tensors, or put a border around one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from utcodegen.fixed import Activation
from utcodegen.frontends.shapes import axis_within, require_usable_shape
from utcodegen.frontends.tflite.readers.arguments import (
    ANY_TYPE,
    NUMBERS,
    margins,
    picked,
    reshaped,
)
from utcodegen.frontends.tflite.readers.scales import rescaled
from utcodegen.frontends.tflite.reading import Operator, Reader, Reading
from utcodegen.ir import UINT8, Value, require
from utcodegen.ops.convert import Requantize
from utcodegen.ops.layout import Concatenate, Pad, Rescale, require_moved
from utcodegen.ops.strided import positions

_REFLECT, _SYMMETRIC = 0, 1


def _all_inputs(source: Operator) -> list[Value]:
    return [source.input(position) for position in range(max(len(source.inputs), 1))]


def _concatenation(source: Operator) -> Reading:
    parts, (out,) = _all_inputs(source), source.outputs
    for number, x in enumerate(parts):
        if x.type.dtype != UINT8:
            parts[number] = rescaled(source, x, out)
        elif (x.type.scale, x.type.zero_point) != (out.scale, out.zero_point):
            parts[number] = source.add(Rescale(), (x,), out)
    op = Concatenate(axis_within(source.option("Axis"), len(parts[0].type.shape)))
    if source.activation() is Activation.NONE:
        return op, tuple(parts)
    return Requantize(source.activation()), (source.add(op, parts, out),)


def _pack(source: Operator) -> Reading:
    parts = _all_inputs(source)
    shape = parts[0].type.shape
    require(all(x.type.shape == shape for x in parts), "the inputs differ in shape")
    axis = axis_within(source.option("Axis"), len(shape) + 1)
    layer = (*shape[:axis], 1, *shape[axis:])
    return Concatenate(axis), tuple(reshaped(source, x, layer) for x in parts)


def _bordered(source: Operator, border: Callable[[Value, int, int, bool], Value]) -> Reading:
    """Pads one axis at a time, by joining `border(x, axis, width, is_after)` to each side."""
    x, (out,) = source.input(0), source.outputs
    require_moved(x.type, out)
    widths = margins(source, 1, "paddings", len(x.type.shape))
    shape = tuple(n + sum(pair) for n, pair in zip(x.type.shape, widths, strict=True))
    require_usable_shape(shape, source.origin.name)
    for axis, (before, after) in reversed(list(enumerate(widths))):
        if before or after:
            parts = border(x, axis, before, False), x, border(x, axis, after, True)
            x = source.add(Concatenate(axis), parts, out)
    return [reshaped(source, x, shape)]


def _mirror_pad(source: Operator) -> Reading:
    mode = source.option("Mode")
    require(mode in (_REFLECT, _SYMMETRIC), f"the mode is {mode}, neither REFLECT nor SYMMETRIC")
    edge = int(mode == _REFLECT)  # REFLECT does not repeat the element at the edge

    def border(x: Value, axis: int, width: int, is_after: bool) -> Value:
        length = x.type.shape[axis]
        require(width <= max(length - edge, 0), f"axis {axis} is too short to mirror {width}")
        first = length - edge - width if is_after else edge
        mirrored = np.arange(first, first + width)[::-1]
        return picked(source, x, positions(x.type.shape).take(mirrored, axis))

    return _bordered(source, border)


def _pad(source: Operator) -> Reading:
    x, value = source.input(0), source.optional(2)
    op = Pad(margins(source, 1, "paddings", len(x.type.shape)))
    if value is None:
        return op, (x,)
    require_moved(value.type, source.outputs[0])
    require(value.type.size == 1, "the padding value must be one number")
    if value.data is not None and value.type.nbytes <= 4:  # the kernel fills from one 32-bit word
        return replace(op, value=value.data.item()), (x,)

    def border(x: Value, axis: int, width: int, _: bool) -> Value:
        shape = (*x.type.shape[:axis], width, *x.type.shape[axis + 1 :])
        return picked(source, value, np.zeros(shape, np.int32))

    return _bordered(source, border)


READERS = {
    "CONCATENATION": Reader(_concatenation, ANY_TYPE),
    "MIRROR_PAD": Reader(_mirror_pad, NUMBERS),
    "PACK": Reader(_pack, NUMBERS),
    "PAD": Reader(_pad, NUMBERS, "Free before a convolution"),
    "PADV2": Reader(_pad, NUMBERS, "The value may vary"),
}
