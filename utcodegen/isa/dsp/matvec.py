"""Packs a matrix for `ut/micro/dsp/matvec.hpp`, which draws the layout."""

import numpy as np

from utcodegen.cost import Work
from utcodegen.isa.common.loops import split_loop, steps_in_loop
from utcodegen.isa.common.packing import flash_reads, halfword_pairs, quad_table
from utcodegen.isa.dsp.dense import FOUR_CODES, TURN, read_in_place
from utcodegen.isa.dsp.routine import DSP
from utcodegen.lowering.matrix import Matrix
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Spec
from utcodegen.targets import Target

_QUAD = Work(loads=1, next_loads=4, alu=10, stores=4, branches=1)


def matvec(matrix: Matrix, target: Target) -> Microkernel:
    weights, starts = read_in_place(matrix.weights.astype(np.int64)), matrix.offsets.copy()
    even, odd = weights[0::2], weights[1::2]
    odd_sums_fit = (np.abs(starts) + matrix.reach)[1::2].max() < 2**23
    paired = bool(odd_sums_fit and (256 * odd + even).min() >= -(2**15))
    if paired:
        starts[1::2] = starts[0::2] + 256 * starts[1::2]
    halves = 256 * odd + (even if paired else even & 0xFF)
    steps = halfword_pairs(halves[:, 0::2], halves[:, 1::2]).reshape(matrix.quads, 2, -1)

    count, (word_work, word_bytes) = weights.shape[1] // 4, FOUR_CODES[8, paired]
    most = steps_in_loop(target, word_bytes, 60)
    unroll, turns, outside = split_loop(count, most, least_outside=int(matrix.depth % 4 > 0))
    spec = Spec.of(
        "MatVec",
        DSP.assembly("matvec", "MatVecRoutine"),
        depth=matrix.depth,
        paired=paired,
        fitted=False,
        weight_bits=8,
        code_bytes=1,
        is_signed=True,
        unroll=unroll,
        turns=turns,
    )
    return Microkernel(
        DSP.title,
        variant(paired=paired),
        DSP.type("MatVec", "matvec", spec),
        quad_table(starts.reshape(-1, 4), steps.transpose(0, 2, 1).reshape(matrix.quads, -1)),
        work=matrix.quads * (count * word_work + turns * TURN + _QUAD) + flash_reads(steps),
        code_bytes=(unroll + outside) * word_bytes + 70,
    )
