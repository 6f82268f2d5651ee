"""Checks tensor shapes against the limits, and resolves the free sizes of an input."""

import math
from collections.abc import Mapping

from utcodegen import limits
from utcodegen.errors import InputError, ModelError
from utcodegen.ir import Shape, UnsupportedError, require
from utcodegen.support.text import printable, shape_text


def tensor_label(name: str) -> str:
    return f'tensor "{printable(name)}"'


def require_usable_shape(shape: Shape, name: str) -> None:
    if len(shape) > limits.RANK:
        fault = f"has rank {len(shape)}; the limit is {limits.RANK}"
    elif min(shape, default=0) < 0:
        fault = f"has the unknown shape {shape_text(shape)}"
    elif math.prod(max(int(n), 1) for n in shape) > limits.TENSOR_ELEMENTS:
        fault = f"is {shape_text(shape)}; the limit is {limits.TENSOR_ELEMENTS:,} elements"
    else:
        return
    raise UnsupportedError(f"{tensor_label(name)} {fault}")


def require_known_inputs(input_shapes: Mapping[int, Shape], count: int) -> None:
    if strays := input_shapes.keys() - range(count):
        raise InputError(f"--input-shape names input {min(strays)}; the model has {count} input(s)")


def input_shape(
    name: str, position: int, stored: Shape, free: set[int], given: Shape | None
) -> Shape:
    """Returns an input's shape, with a size chosen for each of the `free` axes.

    The user's `given` shape comes first. Without one, a free batch size is 1, and any other free
    axis needs a stored size above 1.
    """
    pattern = "x".join("?" if axis in free else str(n) for axis, n in enumerate(stored))
    label = f'input {position} ("{printable(name)}") is {pattern or "a scalar"}'
    if given is not None:
        fixed = (n == stored[axis] for axis, n in enumerate(given) if axis not in free)
        if len(given) != len(stored) or not all(fixed):
            raise InputError(
                f"{label}, so --input-shape cannot make it {shape_text(given)}; "
                "only a size shown as ? is free"
            )
    # Converters store 1 as a placeholder for a free size, so only a larger size is a real choice.
    shape = given or tuple(max(n, 1) if axis in free else n for axis, n in enumerate(stored))
    if not given and any(shape[axis] == 1 for axis in free - {0}):
        example = "x".join("N" if axis in free - {0} else str(n) for axis, n in enumerate(shape))
        raise ModelError(f"{label}; set each free size with --input-shape {position}={example}")
    require_usable_shape(shape, name)
    return shape


def axis_within(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is outside rank {rank}")
    return axis % rank
