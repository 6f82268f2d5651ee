"""Pooling."""

import math
from dataclasses import replace
from functools import partial

from utcodegen.fixed import Activation
from utcodegen.frontends.onnx.placement import NHWC, Placed
from utcodegen.frontends.onnx.readers import windows
from utcodegen.frontends.onnx.readers.movement import padded
from utcodegen.frontends.onnx.reading import Operator, Reader
from utcodegen.ir import FLOAT32, Slide, require
from utcodegen.ops.arithmetic import Mul
from utcodegen.ops.pool import AveragePool2D, L2Pool2D, MaxPool2D, Pool2D


def _pool(kind: type[Pool2D], source: Operator, counts_overhang: bool = False) -> Placed:
    """Reads a pooling node.

    The overhang is the padding that `ceil_mode` adds at the end. With `counts_overhang`, an average
    that counts the padding in its divisor counts the overhang too.
    """
    x = source.input(0)
    slides = windows.slides_over(source, x, source.integers("kernel_shape"))
    require(all(slide.extent == slide.size for slide in slides), "pooling cannot be dilated")
    require(
        all(max(slide.before, slide.after) < slide.size for slide in slides),
        "the pads must be smaller than the window",
    )
    margins = [(slide.before, slide.after) for slide in slides]
    if source.option("ceil_mode", 0) and not windows.padding_mode(source).startswith("SAME"):
        whole, slides = slides, list(map(_rounded_up, slides, x.shape[2:]))
        require(  # ONNX's formula leaves out the partial window, and ONNX Runtime keeps it
            windows.padding_mode(source) == "NOTSET" or slides == whole,
            "ceil_mode is ambiguous with auto_pad VALID; give pads instead",
        )
    if counts_overhang or kind is L2Pool2D:
        margins = [(slide.before, slide.after) for slide in slides]
    if kind is L2Pool2D or (kind is AveragePool2D and source.option("count_include_pad", 0)):
        x = padded(source, x, ((0, 0), (0, 0), *margins))
        pairs = zip(slides, margins, strict=True)
        slides = [
            replace(slide, before=0, after=slide.after - after) for slide, (_, after) in pairs
        ]
    return _pooled(kind, source, x, slides)


def _rounded_up(slide: Slide, length: int) -> Slide:
    """Pads the end for a last, partial window, unless that window would hold only padding."""
    room = slide.before + length + slide.after - slide.extent
    missing = -room % slide.stride
    starts_inside = room + missing < slide.before + length
    return replace(slide, after=slide.after + missing) if starts_inside else slide


def _global_pool(kind: type[Pool2D], source: Operator) -> Placed:
    x = source.input(0)
    return _pooled(kind, source, x, list(map(Slide, x.shape[2:])))


def _pooled(kind: type[Pool2D], source: Operator, x: Placed, slides: list[Slide]) -> Placed:
    require(x.dtype == FLOAT32 or kind is MaxPool2D, f"the input is {x.dtype}, not real numbers")
    require(x.places.size, "the input is empty")
    image = source.arranged(windows.as_image(x), NHWC)
    op = kind(Activation.NONE, windows.window_of(slides))
    result = windows.from_image(source.add(op, image), x.rank)
    if kind is not L2Pool2D:
        return result
    require(source.option("p", 2) == 2, "only p = 2 works")
    return source.apply(Mul(), result, math.sqrt(math.prod(op.window.size)))


def average_of_codes(source: Operator) -> Placed:
    """Reads ONNX Runtime's QLinearAveragePool, which unlike AveragePool counts the overhang."""
    return _pool(AveragePool2D, source, counts_overhang=True)


READERS: dict[str, Reader] = {
    f"{scope}{name}Pool": partial(read, kind)
    for scope, read in (("", _pool), ("Global", _global_pool))
    for name, kind in (("Average", AveragePool2D), ("Lp", L2Pool2D), ("Max", MaxPool2D))
}
