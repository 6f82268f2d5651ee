"""Packs a matrix for `ut/micro/dsp/matvec.hpp`, which draws the layout."""

import numpy as np

from utcodegen.isa.common.loops import LOOP_BYTES, split_loop
from utcodegen.isa.common.packing import halfword_pairs, quad_table
from utcodegen.isa.dsp.dense import read_in_place
from utcodegen.isa.dsp.routine import DSP
from utcodegen.lowering.matrix import Matrix
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Spec


def matvec(matrix: Matrix) -> Microkernel:
    weights, starts = read_in_place(matrix.weights.astype(np.int64)), matrix.offsets.copy()
    even, odd = weights[0::2], weights[1::2]
    odd_sums_fit = (np.abs(starts) + matrix.reach)[1::2].max() < 2**23
    paired = bool(odd_sums_fit and (256 * odd + even).min() >= -(2**15))
    if paired:
        starts[1::2] = starts[0::2] + 256 * starts[1::2]
    halves = 256 * odd + (even if paired else even & 0xFF)
    steps = halfword_pairs(halves[:, 0::2], halves[:, 1::2]).reshape(matrix.quads, 2, -1)

    count, (word_cycles, word_bytes) = weights.shape[1] // 4, (20, 69) if paired else (24, 85)
    most = (LOOP_BYTES - 60) // word_bytes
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
        cycles=matrix.quads * (count * word_cycles + 5 * turns + 23),
        code_bytes=(unroll + outside) * word_bytes + 70,
    )
