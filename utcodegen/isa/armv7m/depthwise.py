"""Packs depthwise layers for `ut/micro/armv7m/depthwise.hpp`, which draws the layouts."""

import math
from collections.abc import Iterator

import numpy as np

from utcodegen.isa.armv7m.routine import (
    ARMV7M,
    fastest_scaling,
    microkernel,
    scaling_bytes,
    scaling_cycles,
)
from utcodegen.isa.common.loops import LARGEST_OFFSET, LOOP_BYTES, split_loop
from utcodegen.isa.common.packing import byte_words, quad_channels
from utcodegen.isa.common.scaling import Scaling
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.microkernel import Microkernel, variant
from utcodegen.program import Spec

_FREE_REGISTERS = 12  # for a row of weights, the sums, and at least one input
_LARGEST_BLOCK = 6  # scaling needs the other six
_MOST_ROWS = 16  # each has a word of the stack frame
_MOST_BLOCKS_OF_CODE = 5


def pixels(filters: Filters, geometry: Geometry) -> Iterator[Microkernel]:
    if geometry.out_c != geometry.in_c or filters.channels < 4:
        return
    lanes = filters.select(quad_channels(filters.channels).ravel())
    scaling, quads = fastest_scaling(lanes), lanes.channels // 4
    taps = byte_words(lanes.weights.reshape(quads, 4, -1).swapaxes(1, 2))
    words = np.hstack([part.reshape(quads, -1) for part in (scaling.start, taps, scaling.words())])

    tap_bytes, finish_bytes = 52, 4 * scaling_bytes(scaling) + 50
    unroll, turns, outside = split_loop(lanes.depth, (LOOP_BYTES - finish_bytes) // tap_bytes)
    spec = Spec.of(
        "DepthwisePixel",
        ARMV7M.assembly("depthwise_pixel", "DepthwiseRoutine"),
        taps=lanes.depth,
        channels=filters.channels,
        unroll=unroll,
        turns=turns,
        **scaling.constants(),
    )
    yield microkernel(
        variant(fitted=scaling.fitted),
        "depthwise",
        spec,
        words,
        cycles=quads * (21 * lanes.depth + 8 * turns + 4 * scaling_cycles(scaling) + 26),
        code_bytes=(unroll + outside) * tap_bytes + finish_bytes + 40,
    )


def rows(filters: Filters, geometry: Geometry) -> Iterator[Microkernel]:
    across, height = geometry.across, geometry.down.size
    if geometry.out_c != geometry.in_c or across.dilation != 1 or height > _MOST_ROWS:
        return
    scaling = fastest_scaling(filters)
    words = np.column_stack([scaling.words(), scaling.start, byte_words(filters.weights)])
    largest = min(_LARGEST_BLOCK, _FREE_REGISTERS - 1 - across.size, geometry.out_w)
    for block in range(1, largest + 1):
        reach = (_columns(geometry, block) - 1) * filters.channels
        if reach > LARGEST_OFFSET or _block_bytes(geometry, scaling, block) > LOOP_BYTES:
            return
        sizes = [min(block, geometry.out_w - x) for x in range(0, geometry.out_w, block)]
        head, turns = _block_loop(geometry, block)
        written = sizes[: head + 1] + sizes[head + turns :] if turns else sizes
        if len(written) > _MOST_BLOCKS_OF_CODE or turns > 0xFFFF:
            continue
        spec = Spec.of(
            "DepthwiseRow",
            ARMV7M.assembly("depthwise_row", "DepthwiseRoutine"),
            **geometry.row_constants(),
            channels=filters.channels,
            input_zero_point=filters.input_zero_point,
            block=block,
            head=head,
            turns=turns,
            **scaling.constants(),
        )
        channel_cycles = sum(_block_cycles(geometry, scaling, size) for size in sizes)
        row_cycles = filters.channels * channel_cycles + 10 * len(sizes) + 5 * height
        yield microkernel(
            variant(fitted=scaling.fitted),
            "depthwise",
            spec,
            words,
            cycles=row_cycles / geometry.out_w,
            code_bytes=sum(_block_bytes(geometry, scaling, size) for size in written) + 80,
        )


def _columns(geometry: Geometry, outputs: int) -> int:
    return (outputs - 1) * geometry.across.stride + geometry.across.size


def _block_loop(geometry: Geometry, block: int) -> tuple[int, int]:
    """(head, turns): the blocks before those that touch no padding, and the number of those."""
    across = geometry.across
    head = math.ceil(across.before / (block * across.stride))
    unpadded_end = (geometry.in_w + across.before - across.size) // across.stride + 1
    turns = min(unpadded_end, geometry.out_w) // block - head
    return (head, turns) if turns >= 2 else (0, 0)


def _block_cycles(geometry: Geometry, scaling: Scaling, outputs: int) -> int:
    width, loads = geometry.across.size, _columns(geometry, outputs) + 1
    batches = math.ceil(loads / (_FREE_REGISTERS - width - outputs))
    row = width + loads + batches + 2 * width * outputs + 1
    return geometry.down.size * row + outputs * scaling_cycles(scaling) + 11


def _block_bytes(geometry: Geometry, scaling: Scaling, outputs: int) -> int:
    row = 4 * (geometry.across.size * (outputs + 1) + _columns(geometry, outputs)) + 6
    return geometry.down.size * row + outputs * scaling_bytes(scaling) + 30
