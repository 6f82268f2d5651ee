"""Packs depthwise layers for `ut/micro/mve/depthwise.hpp`, which draws the layouts."""

from collections.abc import Iterator

import numpy as np

from utcodegen.cost import LOOP_TURN, Work
from utcodegen.isa.common.loops import split_loop, steps_in_loop
from utcodegen.isa.common.packing import byte_words, flash_reads
from utcodegen.isa.mve.packing import (
    MVE,
    VECTOR_BYTES,
    block_channels,
    packed,
    step_count,
    step_words,
)
from utcodegen.isa.mve.scaling import Scaling, quad_scales
from utcodegen.lowering.filters import Filters
from utcodegen.lowering.geometry import Geometry
from utcodegen.lowering.layer import Layer
from utcodegen.lowering.microkernel import Microkernel
from utcodegen.program import Call, CppType, Fields, Method, Read, Spec, Table
from utcodegen.targets import Target

_HEADER = "ut/micro/mve/depthwise.hpp"
_WIDENED_ORDER = np.arange(16).reshape(4, 4).T[[0, 2, 1, 3]].ravel()
_PIXEL_STEP_BYTES, _PIXEL_FINISH_BYTES = 92, 400  # These are the most that each can take.
_MOST_ROWS = 7  # Each row of the window takes a register and a vector.
_MOST_STEPS = 8  # The offset of a load can reach no further.
_LARGEST_PLANE = 8191  # Halfword offsets must reach into eight planes.

# The work of the routine that goes by pixels, for a block of 16 channels.
_ONE_TAP = Work(loads=1, alu=1, vector_accesses=2, vector_multiplies=2, vector_alu=8)
_TWO_TAPS = Work(loads=2, alu=2, vector_accesses=5, vector_multiplies=4, vector_alu=10)
_BLOCK = Work(vector_accesses=13, alu=3, branches=1)
# The work of the routine that goes by planes. A step is 16 taps of each of four channels.
_PLANE_STEP = Work(vector_accesses=8, vector_multiplies=4)
_FOUR_OUTPUTS = Work(vector_accesses=1, vector_alu=3, branches=1)
_QUAD = Work(loads=1, alu=8, vector_accesses=7)
_ROW_POINTER = Work(loads=1, alu=1, vector_accesses=1)
_CALL = Work(calls=1, loads=5, alu=27, stores=5)


def pixels(filters: Filters, geometry: Geometry, target: Target) -> Iterator[Microkernel]:
    if geometry.out_c != geometry.in_c:
        return
    order = block_channels(filters.channels, 16).reshape(-1, 16)
    blocks, taps = len(order), filters.depth
    scales = quad_scales(filters.select(order[:, _WIDENED_ORDER].ravel()))
    weights = byte_words(filters.weights[order].transpose(0, 2, 1))
    parts = scales[:, :4], weights, scales[:, 4:]
    words = np.hstack([part.reshape(blocks, -1) for part in parts])

    # The sum of two products overflows a halfword only if all four factors are -128.
    paired = bool((filters.weights[:, : taps - 1 : 2] + filters.weights[:, 1::2] > -256).all())
    scaling = Scaling(filters.requant)
    most = steps_in_loop(target, _PIXEL_STEP_BYTES, _PIXEL_FINISH_BYTES)
    unroll, turns, outside = split_loop(taps // (1 + paired), most)
    spec = Spec.of(
        "MveDepthwisePixel",
        MVE.assembly("depthwise_pixel", "PixelRoutine"),
        taps=taps,
        channels=filters.channels,
        paired=paired,
        unroll=unroll,
        turns=turns,
        **scaling.constants(),
    )
    step, finish = _TWO_TAPS if paired else _ONE_TAP, 4 * scaling.work + _BLOCK
    block = taps / (1 + paired) * step + Work(branches=turns) + finish
    yield Microkernel(
        MVE.title,
        "",
        CppType("ut::mve::DepthwisePixel", _HEADER, (spec,)),
        packed(words),
        work=blocks * block + flash_reads(words),
        code_bytes=4 * round(((unroll + outside) * step + finish).instructions) + 90,
    )


def by_planes(layer: Layer, filters: Filters, geometry: Geometry) -> Iterator[Call]:
    across, height = geometry.across, geometry.down.size
    depth = across.extent * height
    width = (geometry.out_w - 1) * across.stride + across.extent
    columns = min(geometry.in_w, width - across.before)
    steps, plane = step_count(depth), width * height
    fits = height <= _MOST_ROWS and steps <= _MOST_STEPS and plane <= _LARGEST_PLANE
    if not (fits and geometry.out_c == geometry.in_c >= 4 and columns > 0):
        return
    block = 8 if filters.channels >= 8 else 4
    lanes = filters.select(block_channels(filters.channels, block))
    # The gaps of a dilated window get weight 0.
    weights = np.zeros((lanes.channels, across.extent, height), np.int64)
    weights[:, :: across.dilation] = lanes.weights.reshape(lanes.channels, height, -1).mT
    quads = np.hstack([quad_scales(lanes), step_words(weights.reshape(lanes.channels, -1), 4)])
    offsets = np.arange(height)[:, None] + plane * np.arange(block)
    offset_words = offsets.astype(f"<u{VECTOR_BYTES // block}").view("<u4")

    scaling = Scaling(filters.requant)
    resident = 0 if steps > 1 else 4 - scaling.needs_spare
    spec = Spec.of(
        "MveDepthwiseRow",
        MVE.assembly("depthwise_row", "RowRoutine"),
        channels=filters.channels,
        block=block,
        kernel_h=height,
        depth=depth,
        steps=steps,
        resident=resident,
        columns=columns,
        pad_left=across.before,
        plane=plane,
        window_step=across.stride * height,
        out_w=geometry.out_w,
        **scaling.constants(),
    )
    far = filters.channels > 127  # So long a stride needs an instruction of its own.
    column = height * Work(vector_accesses=1, gathers=1, alu=far) + LOOP_TURN
    scattering = columns * column + height * _ROW_POINTER + Work(alu=6)
    output = steps * _PLANE_STEP + scaling.work + _FOUR_OUTPUTS
    output += Work(alu=far, vector_accesses=-resident)  # Resident weights need no load.
    row = lanes.channels // block * scattering + len(quads) * (geometry.out_w * output + _QUAD)
    row += _CALL + flash_reads(quads) * (1 if resident else geometry.out_w)
    padding = geometry.in_w * geometry.in_c if geometry.pads_rows else 1
    shape = Spec.of("Depthwise", **geometry.constants())
    yield layer.call(
        Method("depthwise", MVE.title, "by planes"),
        CppType("ut::mve::DepthwisePlanes", _HEADER, (shape, spec)),
        Fields(
            filter=packed(np.append(offset_words, quads)),
            padding=Table(np.full(padding, filters.input_zero_point, np.int8)),
        ),
        (Read(layer.input(0, geometry.input_shape), geometry.rows),),
        geometry.output_shape,
        work=geometry.batch * geometry.out_h * row,
        code_bytes=block * round((output + _QUAD).instructions) + 20 * height + 300,
        scratch_bytes=block * plane + VECTOR_BYTES * steps - depth,
    )
