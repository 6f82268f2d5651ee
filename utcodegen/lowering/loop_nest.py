"""Loop nests over strided arrays, for `ut/loop_nest.hpp`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from utcodegen.ir import Shape
from utcodegen.program import CppType

_HEADER = "ut/loop_nest.hpp"


class Axis(NamedTuple):
    length: int
    step_a: int
    step_b: int = 0


def steps(shape: Shape) -> list[int]:
    """Returns the strides of a dense array in elements, with 0 along the axes that broadcast."""
    return [math.prod(shape[axis + 1 :]) if n > 1 else 0 for axis, n in enumerate(shape)]


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """Returns the fewest loops that visit the same elements in the same order."""
    loops: list[Axis] = []
    for axis in axes:
        if axis.length == 1:
            continue
        if loops and loops[-1][1:] == (axis.step_a * axis.length, axis.step_b * axis.length):
            axis = axis._replace(length=loops.pop().length * axis.length)
        loops.append(axis)
    return loops


def axis_type(axis: Axis) -> CppType:
    return CppType("ut::Axis", _HEADER, axis)


def nest(axes: Iterable[Axis]) -> CppType:
    return CppType("ut::Nest", _HEADER, tuple(map(axis_type, merged(axes))))
