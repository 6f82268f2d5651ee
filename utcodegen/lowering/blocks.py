"""Patterns of bytes to copy or fill, for `ut/blocks.hpp`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.ir import Array
from utcodegen.lowering.loop_nest import Axis, merged
from utcodegen.program import CppType

HEADER = "ut/blocks.hpp"
_WORD = 4  # Every buffer starts on a word.


class Block(NamedTuple):
    code: CppType
    work: Work


def copying(size: int) -> Work:
    """Returns the work of copying this many adjacent bytes, a word at a time."""
    return size / _WORD * Work(loads=1, stores=1)


def alignment(*offsets: int) -> int:
    return math.gcd(_WORD, *offsets)


def copy(axes: Iterable[Axis], itemsize: int, *offsets: int) -> Block:
    """Describes a copy. Each axis has its steps, in elements, through the target and the source.

    The block's first elements may lie any sum of multiples of `offsets` from the start of a buffer.
    """
    loops = merged(axes)
    run = loops.pop().length if loops and loops[-1][1:] == (1, 1) else 1
    steps = (step for loop in loops for step in loop[1:])
    align = alignment(itemsize * math.gcd(run, *steps, *offsets))
    code, work = CppType("ut::Copy", HEADER, (run * itemsize, align)), copying(run * itemsize)
    for count, to_step, from_step in reversed(loops):
        code = CppType(
            "ut::Repeat", HEADER, (count, to_step * itemsize, from_step * itemsize, code)
        )
        work = count * (work + LOOP_TURN)
    return Block(code, work)


def fill(count: int, element: Array, *offsets: int) -> CppType:
    """Describes a fill with copies of `element`, whose bytes must repeat from word to word."""
    pattern = np.frombuffer(element.tobytes() * _WORD, "<u4")[0]
    align = alignment(element.itemsize * math.gcd(count, *offsets))
    return CppType("ut::Fill", HEADER, (count * element.itemsize, align, f"{pattern:#x}"))
