"""Packs weights four channels at a time for `ut/micro/dsp/gemm.hpp`, which draws the layouts."""

from dataclasses import replace

import numpy as np

from utcodegen.cost import Work
from utcodegen.fixed import Integers
from utcodegen.isa.common.packing import halfword_pairs
from utcodegen.isa.common.scaling import Scaling, sums_fit
from utcodegen.lowering.filters import Filters

# The work for each quad of channels besides its steps and its scaling: it loads the starting sums
# and the scales, and moves on to the next quad.
QUAD = Work(loads=3, next_loads=12, alu=6, stores=1, branches=1)


def pairs_fit(lanes: Filters) -> bool:
    """Whether two channels can share a halfword, as 256 * odd + even.

    That number can only overflow downwards, below -32768. With int16 codes its sums would overflow
    too.
    """
    if lanes.weight_bits == 4:
        return True
    stored = np.pad(lanes.weights, [(0, 0), (0, 1)]) - lanes.weight_offset
    return lanes.dtype.itemsize == 1 and bool((256 * stored[1::2] + stored[0::2]).min() >= -(2**15))


def odd_sums_fit(lanes: Filters) -> bool:
    """Whether the sums of the odd channels have room for pairing.

    Pairing shifts them left by the width of a weight.
    """
    return sums_fit(lanes.select(np.arange(1, lanes.channels, 2)), lanes.weight_bits)


def stored_offset(lanes: Filters) -> int:
    """Returns what is subtracted from each stored weight. int4 weights are stored unsigned."""
    return lanes.weight_offset - 8 * (lanes.weight_bits == 4)


def order_of_four(code_bytes: int) -> list[int]:
    """Returns the order of four codes once widened. SXTB16 delivers a word's even bytes first."""
    return [0, 2, 1, 3] if code_bytes == 1 else [0, 1, 2, 3]


def widened_order(filters: Filters, depth: int, run: int) -> Integers:
    """Returns the order in which `Gemm::put` lays out `depth` elements."""
    runs, whole = np.arange(depth).reshape(-1, run), run // 4 * 4
    fours = runs[:, :whole].reshape(-1, 4)[:, order_of_four(filters.dtype.itemsize)]
    return np.append(fours, runs[:, whole:])


def quad_words(
    lanes: Filters, weights: Integers, scaling: Scaling, paired: bool, banks: bool = False
) -> Integers:
    """Returns the table as [quad, word]: the starting sums, the steps, and then the scales."""
    stored = weights - stored_offset(lanes)
    even, odd = stored[0::2], stored[1::2]
    halves = (odd << lanes.weight_bits) + (even if paired else even & 0xFF)
    if lanes.weight_bits == 4:
        halves = halves[0::2] | halves[1::2] << 8
    steps = halfword_pairs(halves[:, 0::2], halves[:, 1::2])  # [channel pair or quad, step]
    quads = lanes.channels // 4
    if paired and not banks:
        start = scaling.start.copy()
        start[1::2] = start[0::2] + (start[1::2] << (0 if scaling.fitted else lanes.weight_bits))
        scaling = replace(scaling, start=start)
    return np.hstack(
        [
            scaling.start.reshape(quads, 4),
            steps.reshape(quads, lanes.weight_bits // 4, -1).transpose(0, 2, 1).reshape(quads, -1),
            scaling.words().reshape(quads, 8),
        ]
    )
