"""Packs depthwise layers for `ut/micro/dsp/depthwise.hpp`, which draws the layouts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.fixed import Integers
from utcodegen.isa.common.line_fit import fit_lines
from utcodegen.isa.common.loops import LARGEST_OFFSET, split_loop, steps_in_loop
from utcodegen.isa.common.packing import flash_reads, halfword_pairs, quad_channels
from utcodegen.isa.common.scaling import (
    Scaling,
    can_be_fitted,
    fitted,
    steepest_shift,
    sums_fit,
    unfitted,
)
from utcodegen.isa.dsp.routine import DSP
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Fields, Spec, Table
from utcodegen.targets import Target

_NIBBLE_GAIN_BITS = 12  # An int4 weight unpacks into the top of a halfword.
_HEAD_COLUMNS = 2  # After these, every column does the same work.

# The work of the routine that goes by pixels, for a quad of channels.
_TWO_TAPS = Work(loads=2, next_loads=6, multiplies=4, alu=6)
_PIXEL_TURN = LOOP_TURN + Work(loads=1, alu=1)
_QUAD = Work(loads=3, next_loads=4, block_words=6, alu=5, branches=1)
# The work of the routine that goes by rows, for one channel.
_COLUMN = Work(loads=2, next_loads=1, alu=1)
_ROW_TURN = LOOP_TURN + Work(loads=1, alu=4)
_CHANNEL = Work(loads=1, block_words=6, stores=2, branches=1)


def pixels(filters: Filters, geometry: Geometry, target: Target) -> Iterator[Microkernel]:
    if geometry.in_c < 4 or 3 * geometry.multiplier * filters.dtype.itemsize > LARGEST_OFFSET:
        return
    lanes = _by_copy(filters, geometry, quad_channels(geometry.in_c).ravel())
    scaling, weights = _choose_scaling(lanes, shares_last_weight=False)
    quads, pairs = lanes.channels // 4, lanes.depth // 2
    by_tap = weights.reshape(quads, 4, -1).transpose(0, 2, 1)
    paired = halfword_pairs(by_tap[:, 0 : 2 * pairs : 2], by_tap[:, 1::2]).reshape(quads, -1)
    odd = halfword_pairs(by_tap[:, 2 * pairs :, :2], by_tap[:, 2 * pairs :, 2:]).reshape(quads, -1)
    parts = [scaling.start, _packed(lanes, np.hstack([paired, odd])), scaling.words()]
    words = np.hstack([part.reshape(quads, -1) for part in parts])

    nibbles = _keeps_nibbles(lanes)
    pair_bytes, finish_bytes = 62 + 24 * nibbles, 16 * scaling.instructions + 100 + 32 * nibbles
    unroll, turns, outside = split_loop(pairs, steps_in_loop(target, pair_bytes, finish_bytes))
    quad = lanes.depth / 2 * _TWO_TAPS + turns * _PIXEL_TURN + 4 * scaling.work + _QUAD
    spec = Spec.of(
        "DepthwisePixel",
        DSP.assembly("depthwise_pixel", "DepthwiseRoutine"),
        taps=lanes.depth,
        channels=geometry.in_c,
        multiplier=geometry.multiplier,
        copy_words=words.size // geometry.multiplier,
        unroll=unroll,
        turns=turns,
        nibbles=_keeps_nibbles(filters),
        **scaling.constants(),
    )
    yield _microkernel(
        spec,
        scaling,
        words,
        work=quads * quad + flash_reads(words),
        code_bytes=(unroll + outside) * pair_bytes + finish_bytes + 30,
    )


def rows(filters: Filters, geometry: Geometry, target: Target) -> Iterator[Microkernel]:
    across = geometry.across
    if not (
        (geometry.down.size, across.size, across.dilation) == (3, 3, 1)
        and across.stride <= 2
        and across.before <= _HEAD_COLUMNS
    ):
        return
    filters = _by_copy(filters, geometry, np.arange(geometry.in_c))
    scaling, w = _choose_scaling(filters, shares_last_weight=True)
    extra = scaling.extra if scaling.fitted else halfword_pairs(scaling.extra, w[:, 8])
    pairs = _packed(filters, halfword_pairs(w[:, [0, 1, 2, 6]], w[:, [3, 4, 5, 7]]))
    words = np.column_stack([pairs, extra, scaling.start, scaling.multiplier])

    removes_gain = _keeps_nibbles(filters) and not scaling.fitted
    output = Work(multiplies=6, loads=1, alu=removes_gain) + scaling.work
    column_bytes = 16 + 4 * round(output.instructions) // across.stride
    columns = (geometry.out_w - 1) * across.stride + 3
    most = steps_in_loop(target, column_bytes, 50 + 28 * _keeps_nibbles(filters))
    loop = _column_loop(geometry, columns, most, geometry.out_c * filters.dtype.itemsize)
    if loop is None:
        return
    unroll, turns = loop
    spec = Spec.of(
        "Depthwise3x3",
        DSP.assembly("depthwise_3x3", "DepthwiseRoutine"),
        in_w=geometry.in_w,
        out_w=geometry.out_w,
        channels=geometry.in_c,
        multiplier=geometry.multiplier,
        copy_words=words.size // geometry.multiplier,
        stride=across.stride,
        pad_left=across.before,
        input_zero_point=filters.input_zero_point,
        head=_HEAD_COLUMNS,
        unroll=unroll,
        turns=turns,
        nibbles=_keeps_nibbles(filters),
        **scaling.constants(),
    )
    row = columns * _COLUMN + geometry.out_w * output + turns * _ROW_TURN + _CHANNEL
    yield _microkernel(
        spec,
        scaling,
        words,
        work=(filters.channels * row + flash_reads(words)) / geometry.out_w,
        code_bytes=(columns - unroll * max(turns - 1, 0)) * column_bytes + 70,
    )


def _by_copy(filters: Filters, geometry: Geometry, inputs: Integers) -> Filters:
    """Selects the first filter of each of these input channels, then the second, and so on."""
    copies = np.arange(geometry.multiplier)[:, None]
    return filters.select((inputs * geometry.multiplier + copies).ravel())


def _column_loop(
    geometry: Geometry, columns: int, most: int, pixel_bytes: int
) -> tuple[int, int] | None:
    """Returns the columns in a turn and the number of turns, or None if no loop suits.

    It takes the least overhead that keeps the code for one channel near `most` columns.
    """
    if columns <= most:
        return 0, 0
    inside = min(columns, geometry.across.before + geometry.in_w) - _HEAD_COLUMNS
    period = 3 * geometry.across.stride  # The three sums are then back in their first registers.
    loops = []
    for unroll in range(period, most + 1, period):
        turns = inside // unroll
        if turns >= 2 and (_HEAD_COLUMNS + unroll) * pixel_bytes <= LARGEST_OFFSET:
            code_columns = columns - unroll * (turns - 1)
            loops.append((max(code_columns, most), turns, unroll))
    if not loops:
        return None
    _, turns, unroll = min(loops)
    return unroll, turns


def _keeps_nibbles(filters: Filters) -> bool:
    """Whether int4 weights stay packed.

    That scales them up, so the sums must have room to spare.
    """
    centred_bytes = filters.weight_bits == 4 and filters.dtype.itemsize == 1
    return centred_bytes and not filters.weight_offset and sums_fit(filters, _NIBBLE_GAIN_BITS)


def _packed(filters: Filters, pairs: Integers) -> Integers:
    """Returns rows of halfword pairs as they are stored. Nibbles go four pairs to a word."""
    if not _keeps_nibbles(filters):
        return pairs
    fours = np.pad(pairs, [(0, 0), (0, -pairs.shape[1] % 4)]).reshape(len(pairs), -1, 4)
    return np.asarray((fours >> np.arange(0, 16, 4)).sum(axis=2))


def _choose_scaling(filters: Filters, shares_last_weight: bool) -> tuple[Scaling, Integers]:
    """Returns the scaling, and the weights scaled up so that all channels can share its shift."""
    least_bits = _NIBBLE_GAIN_BITS * _keeps_nibbles(filters)
    if can_be_fitted(filters):
        # Halfwords leave 8 bits of gain, less where the weights or the sums are large.
        largest_sum = 128 * int(np.abs(filters.weights).sum(axis=1).max())
        room = np.clip(30 - largest_sum.bit_length(), 0, 8 - bool(filters.weight_offset))
        gain_bits = least_bits or int(room)
        shift = steepest_shift(filters, gain_bits)
        gain = 1 << (filters.requant.shift + shift + 1).clip(least_bits, gain_bits)
        weights = filters.weights * gain[:, None]
        shared = weights[:, -1] & 0xFFFF if shares_last_weight else None
        lines = shift >= 0 and fit_lines(filters, gain, np.full_like(gain, shift), shared)
        if lines:
            return fitted(filters, lines, shift), weights
    scaling = unfitted(filters)
    return replace(scaling, start=scaling.start << least_bits), filters.weights << least_bits


def _microkernel(
    spec: Spec, scaling: Scaling, words: Integers, work: Work, code_bytes: int
) -> Microkernel:
    return Microkernel(
        DSP.title,
        variant(fitted=scaling.fitted),
        DSP.type(spec.kind, "depthwise", spec),
        Fields(weights=Table(words.astype(np.uint32))),
        work,
        code_bytes,
    )
