"""Packs dense layers for `ut/micro/armv7m/dense.hpp`, which has the methods and the layouts."""

from collections.abc import Iterator

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.isa.armv7m.routine import ARMV7M, microkernel, scaling_bytes, scaling_cycles
from utcodegen.isa.common.loops import LOOP_BYTES, split_loop
from utcodegen.isa.common.packing import byte_words
from utcodegen.isa.common.scaling import stepwise
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Spec

_RAISES = (64, 72, 80, 88)  # few, so that layers of one shape can share code
_LARGEST_PAIR = 0xFFFF // 255
_WEIGHTS_PER_OUTLIER = 64  # at least, since each outlier takes a word of flash
_START_BIAS = 2**30  # tells a starting sum from an outlier
_OUTLIER_REACH = 2**21


def dense(filters: Filters) -> Iterator[Microkernel]:
    if not 4 <= filters.depth <= _OUTLIER_REACH:
        return
    yield from _dense(filters, filters.weights + 128, 128, narrow=False)

    def outliers(amount: int) -> int:
        return int(np.count_nonzero(_narrowed(filters.weights + amount) - filters.weights - amount))

    amount = min(_RAISES, key=outliers)
    if outliers(amount) * _WEIGHTS_PER_OUTLIER <= filters.weights.size:
        yield from _dense(filters, _narrowed(filters.weights + amount), amount, narrow=True)


def _in_steps(weights: Integers) -> Integers:
    """[channel, step, 4]. The bytes that the last step reads again get weight 0."""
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


def _dense(filters: Filters, raised: Integers, amount: int, narrow: bool) -> Iterator[Microkernel]:
    """`raised` holds the bytes to store. They are the weights plus `amount`, but for outliers."""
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
    step_cycles, step_bytes = (33, 112) if narrow else (43, 136)
    finish_bytes = 4 * (scaling_bytes(scaling) + 14 + 26 * bool(outlier_count)) + 40
    most = (LOOP_BYTES - 20) // step_bytes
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
    finish_cycles = 4 * (scaling_cycles(scaling) + 7 + 4 * bool(outlier_count)) + 15
    quad_cycles = count * step_cycles + 7 * turns + finish_cycles
    yield microkernel(
        variant(narrow=narrow),
        "dense",
        spec,
        np.concatenate(parts),
        cycles=len(quads) * quad_cycles + 11 * outlier_count + 2.6 * filters.depth,
        code_bytes=(unroll + outside) * step_bytes + finish_bytes + 120,
    )
