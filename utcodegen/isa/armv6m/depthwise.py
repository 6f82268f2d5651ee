"""Packs depthwise layers for `ut/micro/armv6m/depthwise.hpp`, which draws the layouts."""

import math
from collections.abc import Iterator

import numpy as np

from utcodegen.cost import Work
from utcodegen.ir import Slide
from utcodegen.isa.armv6m.routine import ARMV6M, microkernel, unrolling
from utcodegen.isa.armv6m.scaling import Scaling, find_scaling
from utcodegen.isa.common.packing import byte_words, flash_reads, quad_channels
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Spec
from utcodegen.targets import Target

_STRAIGHT_TAPS, _LOOP_TAPS, _TAP_BYTES = 16, 6, 38
_WIDEST_STRIP = 6  # Each pixel's sum takes one of the six high registers.
_HELD_WEIGHTS = 3
_MOST_STRIP_KINDS = 5
_MOST_WINDOW_ROWS = 32  # Their pointers are copied into the stack frame.
_MOST_CHANNELS = 2**16 - 1  # This keeps a strip's stores within reach of their branches.
_FINISH_BYTES = 48  # the code that requantizes and stores one pixel

# The work of the routine that goes by pixels. A tap inside its loop takes one more addition.
_TAP = Work(loads=9, multiplies=4, alu=6)
_QUAD = Work(loads=7, block_words=12, alu=16, stores=1, branches=2)
_TAP_POINTER = Work(loads=1, alu=2, stores=1)
# The work of the routine that goes by rows, for one channel of one strip.
_STRIP = Work(loads=6, block_words=3, alu=6, stores=2, branches=1)
_ROW_TURN = Work(loads=1, alu=3, stores=1, branches=1)


def pixels(filters: Filters, geometry: Geometry) -> Iterator[Microkernel]:
    if geometry.out_c != geometry.in_c or filters.channels < 4:
        return
    lanes = filters.select(quad_channels(filters.channels).ravel())
    scaling = find_scaling(lanes)
    if not scaling:
        return
    quads, taps = lanes.channels // 4, lanes.depth
    by_tap = byte_words(lanes.weights.reshape(quads, 4, taps).transpose(0, 2, 1))
    head, unroll = (taps, 0) if taps <= _STRAIGHT_TAPS else unrolling(taps, _LOOP_TAPS, 1)
    spec = Spec.of(
        "DepthwisePixel",
        ARMV6M.assembly("depthwise_pixel", "DepthwiseRoutine"),
        taps=taps,
        channels=filters.channels,
        head=head,
        unroll=unroll,
        **scaling.constants(),
    )
    words = np.hstack([by_tap.reshape(quads, -1), scaling.words.reshape(quads, -1)])
    quad = taps * _TAP + Work(alu=taps - head) + 4 * scaling.work + _QUAD
    yield microkernel(
        "depthwise",
        spec,
        words,
        work=quads * quad + taps * _TAP_POINTER + flash_reads(words),
        code_bytes=(head + unroll) * _TAP_BYTES + 4 * _FINISH_BYTES + 80,
    )


def rows(filters: Filters, geometry: Geometry, target: Target) -> Iterator[Microkernel]:
    if (
        geometry.out_c != geometry.in_c
        or geometry.down.size > _MOST_WINDOW_ROWS
        or filters.channels > _MOST_CHANNELS
    ):
        return
    scaling = find_scaling(filters)
    fitting = (
        width
        for width in range(_WIDEST_STRIP, 0, -1)
        if _window_row_cost(geometry.across, width)[1] <= target.loop_bytes
    )
    widest = next(fitting, None)
    if scaling and widest:
        # The strips get about equal widths, so that the last is not nearly empty.
        strip = math.ceil(geometry.out_w / math.ceil(geometry.out_w / widest))
        yield from _strips(filters, geometry, target, scaling, strip)


def _strips(
    filters: Filters, geometry: Geometry, target: Target, scaling: Scaling, strip: int
) -> Iterator[Microkernel]:
    across, height = geometry.across, geometry.down.size
    lefts = np.arange(geometry.out_w // strip) * strip * across.stride - across.before
    reach = (strip - 1) * across.stride + across.extent
    head = int((lefts < 0).sum())
    turns = int((lefts[head:] + reach <= geometry.in_w).sum())
    strips = math.ceil(geometry.out_w / strip)
    kinds = strips - max(turns - 1, 0)
    if kinds > _MOST_STRIP_KINDS:
        return

    by_row = filters.weights.reshape(filters.channels, height, across.size)
    held = np.pad(by_row, [(0, 0), (0, 0), (0, -across.size % _HELD_WEIGHTS)])
    weights = byte_words(np.insert(held.reshape(filters.channels, -1, _HELD_WEIGHTS), 2, 0, axis=2))
    words = np.hstack([scaling.words[:, :1], weights[:, :, 0], scaling.words[:, 1:]])

    row, row_bytes = _window_row_cost(across, strip)
    finish_bytes = strip * _FINISH_BYTES + 50
    fits_unrolled = height * row_bytes + finish_bytes <= target.loop_bytes
    for unrolled in (True, False) if fits_unrolled else (False,):
        spec = Spec.of(
            "DepthwiseRow",
            ARMV6M.assembly("depthwise_row", "DepthwiseRoutine"),
            **geometry.row_constants(),
            channels=filters.channels,
            dilation=across.dilation,
            input_zero_point=filters.input_zero_point,
            strip=strip,
            head=head,
            turns=turns,
            unrolled=unrolled,
            **scaling.constants(),
        )
        channel = height * (row if unrolled else row + _ROW_TURN) + _STRIP
        all_strips = strips * (filters.channels * channel + flash_reads(words))
        yield microkernel(
            "depthwise",
            spec,
            words,
            work=all_strips / geometry.out_w + filters.channels * (scaling.work + Work(alu=2)),
            code_bytes=kinds * ((height if unrolled else 1) * row_bytes + finish_bytes + 30) + 50,
        )


def _window_row_cost(across: Slide, strip: int) -> tuple[Work, int]:
    """Returns the work of one window row of a strip, and a bound on its bytes of code."""
    work, code_bytes, at = Work(loads=2, alu=1), 6, 0
    for first in range(0, across.size, _HELD_WEIGHTS):
        taps = range(first, min(first + _HELD_WEIGHTS, across.size))
        columns = {x * across.stride + kx * across.dilation for x in range(strip) for kx in taps}
        products = strip * len(taps)
        work += Work(loads=1 + len(columns), multiplies=products, alu=4 + 2 * products)
        code_bytes += 10 + 2 * len(columns) + 6 * products
        for column in sorted(columns):
            code_bytes += 0 if 0 <= column - at <= 1 else 10  # A jump may need a long constant.
            at = column
    return work, code_bytes
