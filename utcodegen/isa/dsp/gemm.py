"""Convolutions on `ut/micro/dsp/gemm.inc`."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from utcodegen.fixed import Integers
from utcodegen.isa.common.line_fit import fit_lines
from utcodegen.isa.common.loops import LARGEST_OFFSET, LOOP_BYTES, split_loop
from utcodegen.isa.common.packing import quad_channels
from utcodegen.isa.common.scaling import Scaling, can_be_fitted, fitted, steepest_shift, unfitted
from utcodegen.isa.dsp.quads import (
    odd_sums_fit,
    pairs_fit,
    quad_words,
    stored_offset,
    widened_order,
)
from utcodegen.isa.dsp.routine import DSP
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.microkernel import Gemm, Microkernel, Product, Strip, variant
from utcodegen.program import Fields, Spec, Table

_TILE_BYTES = 512
_CALL_CYCLES_TO_HIDE = 6000  # a call costs about 60 cycles; this keeps it to 1%
_LONE_PIXEL_STEPS, _LONE_PIXEL_COST = 6, 1.5
_GATHER_CYCLES = 1.9  # for a byte, with the share that borders add
_TILE_REACH = 128  # the largest offset within the unrolled steps
# Cycles and bytes of code, by the bits of a weight and whether weights are paired.
_STEP_COSTS = {(4, True): (16, 58), (8, True): (15, 50), (8, False): (18, 58)}
_NO_WEIGHT = -1  # indexes a zero after the weights


def gemms(product: Product, dual_issue: bool) -> Iterator[Gemm]:
    steps = (product.filters.depth + 1) // 2
    order = widened_order(product.filters, product.filters.depth, product.run)
    micro = _gemm(product, dual_issue, order, step_bytes=8, pixel_bytes=4, pair_bytes=8 * steps)
    if micro:
        micro = replace(micro, cycles=micro.cycles + _GATHER_CYCLES * len(order) * product.groups)
        wanted = math.ceil(_CALL_CYCLES_TO_HIDE * product.groups / (2 * micro.cycles))
        for pairs in {1, max(min(wanted, _TILE_BYTES // (8 * steps)), 1)}:
            yield Gemm(micro, tile=2 * pairs, tile_bytes=8 * steps * pairs)


def strips(product: Product, geometry: Geometry, dual_issue: bool) -> Iterator[Strip]:
    height, width, stride = geometry.down.size, geometry.across.size, geometry.across.stride
    filters = product.filters
    taps = np.arange(filters.depth).reshape(height, width, -1).transpose(1, 0, 2)
    columns = taps.reshape(width, -1)[:, widened_order(filters, taps[0].size, geometry.in_c)]
    if columns.shape[1] * stride % 2:  # every patch must start on a word
        columns = np.pad(columns, [(0, 0), (0, 1)], constant_values=_NO_WEIGHT)
    column_bytes = 2 * columns.shape[1]
    pixel_bytes = stride * column_bytes
    if pixel_bytes + _TILE_REACH > LARGEST_OFFSET:
        return
    micro = _gemm(product, dual_issue, columns.ravel(), 4, pixel_bytes, 2 * pixel_bytes)
    if not micro:
        return
    column_cycles = 6 + height * (5.5 * (geometry.in_c // 4) + 2.5 * (geometry.in_c % 4))
    lone_pixel_cycles = micro.cycles * (_LONE_PIXEL_COST - 1) * (geometry.out_w % 2)
    # No more memory than a tile of two separate patches takes, unless that is tiny.
    room = max(_TILE_BYTES, 2 * width * column_bytes) - (width - stride) * column_bytes
    for most in {2, max(room // pixel_bytes // 2 * 2, 2)}:
        tiles = math.ceil(geometry.out_w / most)
        tile = 2 * math.ceil(geometry.out_w / tiles / 2)
        gathered = geometry.out_w * stride + tiles * (width - stride)
        extra = (gathered * column_cycles + lone_pixel_cycles) / geometry.out_w
        # The last step of an odd patch reads one halfword past it.
        size = ((tile - 1) * stride + width) * column_bytes + 2 * (columns.size % 2)
        yield Strip(Gemm(replace(micro, cycles=micro.cycles + extra), tile, size), column_bytes)


def _gemm(
    product: Product,
    dual_issue: bool,
    order: Integers,
    step_bytes: int,
    pixel_bytes: int,
    pair_bytes: int,
) -> Microkernel | None:
    """`order` names the weight that goes with each element of a gathered patch."""
    channels, stride = product.group_channels, product.filters.channels
    if (stride + 3) * product.filters.dtype.itemsize > LARGEST_OFFSET:
        return None
    quads = np.arange(0, stride, channels)[:, None, None] + quad_channels(channels)
    lanes = product.filters.select(quads.ravel())
    scaling, paired, odd_shift = _choose_scaling(lanes)
    order = np.append(order, np.full(len(order) % 2, _NO_WEIGHT))
    words = quad_words(lanes, np.pad(lanes.weights, [(0, 0), (0, 1)])[:, order], scaling, paired)

    steps = len(order) // 2
    step_cycles, code_per_step = _STEP_COSTS[lanes.weight_bits, paired]
    offset = stored_offset(lanes)
    unpair_bytes = 16 * (2 - scaling.fitted) * paired
    finish_bytes = 32 * scaling.instructions + unpair_bytes + 70 + 44 * bool(offset)
    unroll, turns, head = split_loop(steps, (LOOP_BYTES - finish_bytes) // code_per_step, 1)
    lone_unroll, _, lone_head = split_loop(steps, _LONE_PIXEL_STEPS, 1)
    lone_pixel = product.row_pixels % 2
    spec = Spec.of(
        "Gemm",
        DSP.assembly("gemm", "GemmRoutine"),
        steps=steps,
        step_bytes=step_bytes,
        pixel_bytes=pixel_bytes,
        pair_bytes=pair_bytes,
        channels=channels,
        stride=stride,
        weight_bits=lanes.weight_bits,
        weight_offset=offset,
        paired=paired,
        dual_issue=dual_issue,
        head=head,
        unroll=unroll,
        lone_pixel=lone_pixel,
        lone_head=lone_head,
        lone_unroll=lone_unroll,
        odd_shift=odd_shift,
        **scaling.constants(),
    )
    quad_cycles = steps * step_cycles + 7 * turns + 8 * scaling.instructions + 28
    cycles = len(words) * quad_cycles + (12 * len(words) + 5.5 * steps) * bool(offset)
    return Microkernel(
        DSP.title,
        variant(paired=paired, fitted=scaling.fitted),
        DSP.type("Gemm", "gemm", spec),
        Fields(weights=Table(words.astype(np.uint32))),
        cycles=cycles / 2,
        code_bytes=(head + unroll) * code_per_step + finish_bytes + 60 + 400 * lone_pixel,
    )


def _choose_scaling(lanes: Filters) -> tuple[Scaling, bool, int]:
    """The fastest form that the weights allow, whether it pairs them, and the odd lanes' shift."""
    can_pair = pairs_fit(lanes)
    odd = np.arange(lanes.channels) % 2
    for paired in (True, False) if can_be_fitted(lanes) else ():
        if paired and not can_pair:
            continue
        gain_bits = lanes.weight_bits * paired
        shifts = [
            steepest_shift(lanes.select(np.flatnonzero(odd == lane)), gain_bits * lane)
            for lane in (0, 1)
        ]
        lines = min(shifts) >= 0 and fit_lines(lanes, 1 << gain_bits * odd, np.take(shifts, odd))
        if lines:
            return fitted(lanes, lines, shifts[0]), paired, shifts[1]
        if paired and odd_sums_fit(lanes):
            break  # pairing saves more than fitting
    scaling, paired = unfitted(lanes), can_pair and odd_sums_fit(lanes)
    return scaling, paired, 0
