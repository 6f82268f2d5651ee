"""Packs a matrix for `ut/micro/mve/matvec.hpp`, which draws the layout."""

import numpy as np

from utcodegen.isa.common.packing import quad_table
from utcodegen.isa.mve.packing import MVE, step_count, step_loop, step_words
from utcodegen.lowering.matrix import Matrix
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Spec

_MOST_UNROLLED = 8


def matvec(matrix: Matrix) -> Microkernel:
    steps = step_count(matrix.depth)
    unroll, turns, coded = step_loop(steps, _MOST_UNROLLED)
    spec = Spec.of(
        "MatVec",
        MVE.assembly("matvec", "MatVecRoutine"),
        depth=matrix.depth,
        channels=4,
        quads=1,
        steps=steps,
        unroll=unroll,
        turns=turns,
    )
    words = step_words(matrix.weights.astype(np.int64), 4)
    return Microkernel(
        MVE.title,
        "",
        MVE.type("MatVec", "matvec", spec),
        quad_table(words, matrix.offsets.reshape(-1, 4)),
        cycles=matrix.quads * (10 * steps + 10),
        code_bytes=36 * coded + 50,
    )
