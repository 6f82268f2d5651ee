"""Packs a matrix for `ut/micro/mve/matvec.hpp`, which draws the layout."""

import numpy as np

from utcodegen.cost import Work
from utcodegen.isa.common.packing import flash_reads, quad_table
from utcodegen.isa.mve.packing import MVE, step_count, step_loop, step_words
from utcodegen.lowering.matrix import Matrix
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Spec

_MOST_UNROLLED = 8
_STEP = Work(vector_accesses=5, vector_multiplies=4, alu=1)  # 16 codes by each of four rows
_QUAD = Work(vector_accesses=2, vector_alu=3, alu=4, branches=1)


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
        work=matrix.quads * (steps * _STEP + _QUAD) + flash_reads(words),
        code_bytes=36 * coded + 50,
    )
