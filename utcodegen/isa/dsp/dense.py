"""Dense layers on `ut/micro/dsp/dense.inc`."""

from collections.abc import Iterator

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.fixed import Integers
from utcodegen.isa.common.loops import split_loop, steps_in_loop
from utcodegen.isa.common.packing import flash_reads, quad_channels
from utcodegen.isa.common.scaling import unfitted
from utcodegen.isa.dsp.quads import (
    QUAD,
    odd_sums_fit,
    order_of_four,
    pairs_fit,
    quad_words,
    stored_offset,
)
from utcodegen.isa.dsp.routine import DSP
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Fields, Spec, Table
from utcodegen.targets import Target

# The work and the bytes of code for four codes, by the bits of a weight and whether it is paired.
FOUR_CODES = {
    (4, True): (Work(loads=1, next_loads=2, multiplies=8, alu=10), 81),
    (8, True): (Work(loads=1, next_loads=4, multiplies=8, alu=6), 69),
    (8, False): (Work(loads=1, next_loads=4, multiplies=8, alu=10), 85),
}
TURN = LOOP_TURN + Work(alu=1)
_BANKING = Work(loads=1, next_loads=1, alu=6, stores=2)  # sets the odd sums aside, once a turn


def dense(filters: Filters, target: Target) -> Iterator[Microkernel]:
    if filters.depth < 4:
        return
    lanes = filters.select(quad_channels(filters.channels).ravel())
    scaling = unfitted(lanes)
    paired = pairs_fit(lanes)
    banks = paired and not odd_sums_fit(lanes)
    weights = read_in_place(lanes.weights, lanes.dtype.itemsize)
    words = quad_words(lanes, weights, scaling, paired, banks)
    shared = not lanes.per_channel
    packed = np.append(words[0, -8:], words[:, :-8]) if shared else words

    word_work, word_bytes = FOUR_CODES[lanes.weight_bits, paired]
    offset = stored_offset(lanes)
    finish_bytes = 16 * scaling.instructions + 80 + 60 * banks + 24 * bool(offset)
    count = (filters.depth + 3) // 4
    most = steps_in_loop(target, word_bytes, finish_bytes)
    unroll, turns, outside = split_loop(count, most, least_outside=int(filters.depth % 4 > 0))
    spec = Spec.of(
        "Dense",
        DSP.assembly("dense", "DenseRoutine"),
        depth=filters.depth,
        channels=filters.channels,
        weight_bits=lanes.weight_bits,
        weight_offset=offset,
        paired=paired,
        banks=banks,
        shared_scales=shared,
        unroll=unroll,
        turns=turns,
        odd_shift=0,
        **scaling.constants(),
    )
    quad = count * word_work + turns * (TURN + banks * _BANKING) + 4 * scaling.work + QUAD
    yield Microkernel(
        DSP.title,
        variant(paired=paired, fitted=scaling.fitted),
        DSP.type("Dense", "gemm", spec),
        Fields(weights=Table(packed.astype(np.uint32))),
        work=len(words) * quad + flash_reads(packed),
        code_bytes=(unroll + outside) * word_bytes + finish_bytes + 40,
    )


def read_in_place(weights: Integers, code_bytes: int = 1) -> Integers:
    """Orders weights as the input is widened. Codes that the last load reads again get weight 0."""
    channels, depth = weights.shape
    spaced = np.insert(weights, [depth // 4 * 4] * (-depth % 4), 0, axis=1)
    return spaced.reshape(channels, -1, 4)[:, :, order_of_four(code_bytes)].reshape(channels, -1)
