"""Packs dense layers for `ut/micro/armv7m/dense.hpp`, which has the methods and the layouts."""

from collections.abc import Iterator

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.fixed import Integers
from utcodegen.isa.armv7m.routine import ARMV7M, microkernel, scaling_bytes, scaling_work
from utcodegen.isa.common.loops import split_loop, steps_in_loop
from utcodegen.isa.common.packing import byte_words, flash_reads
from utcodegen.isa.common.scaling import stepwise
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Spec
from utcodegen.targets import Target

_RAISES = (64, 72, 80, 88)  # There are few, so that layers of one shape can share code.
_LARGEST_PAIR = 0xFFFF // 255
_WEIGHTS_PER_OUTLIER = 64  # Outliers must be this rare, since each takes a word of flash.
_START_BIAS = 2**30  # Adding this lets the kernel tell a starting sum from an outlier.
_OUTLIER_REACH = 2**21

# A step multiplies four codes by the weights of four channels.
_NARROW_STEP = Work(loads=1, next_loads=4, multiplies=8, alu=19)
_PLAIN_STEP = Work(loads=1, next_loads=4, multiplies=8, alu=29)
_TURN = LOOP_TURN + Work(loads=1, alu=1)
_QUAD = Work(loads=2, next_loads=2, alu=5, stores=1, branches=1)
_CHANNEL = Work(loads=1, next_loads=2, alu=3)
_OUTLIER_TEST = Work(alu=1, branches=1)
_OUTLIER = Work(loads=1, next_loads=1, multiply_adds=1, alu=3, branches=1)
_SUM_OF_FOUR = Work(loads=1, alu=5.4, branches=1)  # The raised weights need the sum of the input.


def dense(filters: Filters, target: Target) -> Iterator[Microkernel]:
    if not 4 <= filters.depth <= _OUTLIER_REACH:
        return
    yield from _dense(filters, target, filters.weights + 128, 128, narrow=False)

    def outliers(amount: int) -> int:
        return int(np.count_nonzero(_narrowed(filters.weights + amount) - filters.weights - amount))

    amount = min(_RAISES, key=outliers)
    if outliers(amount) * _WEIGHTS_PER_OUTLIER <= filters.weights.size:
        yield from _dense(filters, target, _narrowed(filters.weights + amount), amount, narrow=True)


def _in_steps(weights: Integers) -> Integers:
    """Arranges weights as [channel, step, 4]. Bytes that the last step reads again get weight 0."""
    depth = weights.shape[1]
    spaced = np.insert(weights, [depth // 4 * 4] * (-depth % 4), 0, axis=1)
    return spaced.reshape(len(weights), -1, 4)


def _narrowed(raised: Integers) -> Integers:
    """Lowers the first weight of each pair that would overflow, and lifts negative ones to 0."""
    steps = _in_steps(raised.clip(0, 255))
    steps[:, :, :2] = np.minimum(steps[:, :, :2], _LARGEST_PAIR - steps[:, :, 2:])
    depth = raised.shape[1]
    read_again = depth // 4 * 4 + np.arange(-depth % 4)
    return np.delete(steps.reshape(len(raised), -1), read_again, axis=1)


def _dense(
    filters: Filters, target: Target, raised: Integers, amount: int, narrow: bool
) -> Iterator[Microkernel]:
    """Packs one form of the layer.

    `raised` holds the bytes to store, which are the weights plus `amount`, except for the outliers
    that do not fit.
    """
    scaling = stepwise(filters)
    starts = scaling.start - 128 * raised.sum(axis=1) + _START_BIAS
    if starts.min() < 0 or starts.max() >= 2 * _START_BIAS:
        return
    outliers = filters.weights + amount - raised
    shared = not filters.per_channel
    steps = np.pad(_in_steps(raised), [(0, -filters.channels % 4), (0, 0), (0, 0)])
    quads = steps.reshape(len(steps) // 4, 4, -1, 4)  # [quad, channel, step, input]
    ordered = quads[..., [2, 3, 0, 1]].swapaxes(1, 2) if narrow else quads.transpose(0, 2, 3, 1)
    offsets, scales = np.arange(-filters.depth, 0), scaling.words()
    parts = [scales[0]] if shared else []
    for quad, words in enumerate(byte_words(ordered)):
        parts.append(words.ravel())
        for c in range(4 * quad, min(4 * quad + 4, filters.channels)):
            parts += [(offsets << 10 | outliers[c] & 0x3FF)[outliers[c] != 0], starts[c : c + 1]]
            parts += [] if shared else [scales[c]]

    count, outlier_count = steps.shape[1], int(np.count_nonzero(outliers))
    step, step_bytes = (_NARROW_STEP, 112) if narrow else (_PLAIN_STEP, 136)
    finish_bytes = 4 * (scaling_bytes(scaling) + 14 + 26 * bool(outlier_count)) + 40
    most = steps_in_loop(target, step_bytes, 20)
    unroll, turns, outside = split_loop(count, most, least_outside=int(filters.depth % 4 > 0))
    spec = Spec.of(
        "Dense",
        ARMV7M.assembly("dense", "DenseRoutine"),
        depth=filters.depth,
        channels=filters.channels,
        narrow=narrow,
        weight_offset=amount,
        outliers=outlier_count > 0,
        shared_scales=shared,
        unroll=unroll,
        turns=turns,
        **scaling.constants(),
    )
    channel = scaling_work(scaling) + _CHANNEL + bool(outlier_count) * _OUTLIER_TEST
    quad_work = count * step + turns * _TURN + 4 * channel + _QUAD
    once = outlier_count * _OUTLIER + filters.depth / 4 * _SUM_OF_FOUR
    table = np.concatenate(parts)
    yield microkernel(
        variant(narrow=narrow),
        "dense",
        spec,
        table,
        work=len(quads) * quad_work + once + flash_reads(table),
        code_bytes=(unroll + outside) * step_bytes + finish_bytes + 120,
    )
