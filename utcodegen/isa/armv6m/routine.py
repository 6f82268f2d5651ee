"""What the ARMv6-M routines share: their names, their tables and their unrolling."""

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import Integers
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Fields, Isa, Spec, Table

ARMV6M = Isa("armv6m", "ARMv6-M")


def microkernel(
    header: str, spec: Spec, words: Integers, work: Work, code_bytes: int
) -> Microkernel:
    kind = ARMV6M.type(spec.kind, header, spec)
    table = Table(words.ravel().astype(np.uint32))
    return Microkernel(ARMV6M.title, "", kind, Fields(weights=table), work, code_bytes)


def unrolling(count: int, most: int, least_head: int = 0) -> tuple[int, int]:
    """Returns the steps before a loop that runs at least once, and the steps in one turn of it.

    A conditional branch reaches `most` steps back. A loop a little shorter may need less head.
    """
    looped = count - least_head
    most = min(most, looped)
    unroll = min(range(most, most * 2 // 3, -1), key=lambda steps: looped % steps)
    return least_head + looped % unroll, unroll
